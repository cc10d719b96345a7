#pragma once

#include "analysis/executor/tile.h"
#include "ir/blocking.h"
#include "ir/ops/function.h"

// Elementwise work on one tile, in place and in float32.

namespace tw::executor {

/// One of the vector unit's functions, on every element.
void apply_function(Tile& tile, const chip::Function& own, bool approximate);

/// `tile = tile OP other` for a binary op. `other` must be another tile.
void combine(Tile& tile, const Tile& other, OpKind op, float zero_point = 0);

void apply_relu(Tile& tile, ReluMode mode, float threshold);

/// Row 0 (`r`) or column 0 (`c`) fills the tile.
void spread(Tile& tile, Axis axis);

void transpose(Tile& tile);

[[nodiscard]] bool holds_nan(const Tile& tile);

/// Replaces everything outside the top left `kept` by the same elements of `rest`.
void keep_corner(Tile& tile, Extent kept, const Tile& rest = kZeroTile);

}  // namespace tw::executor
