#pragma once

#include <optional>

#include "compiler/lowering/tiles/tiling.h"
#include "ir/dataflow.h"

namespace tw::lowering {

/// The fewest slices, stacks and broadcasts that turn one tiling into the other, if a few do. The
/// two must have digits of the same sizes.
[[nodiscard]] std::optional<Tms> tile_moves(const Tiling& from, const Tiling& to);

/// `edge` followed by `more`, simplified.
[[nodiscard]] Edge then(const Edge& edge, const Tms& more);

/// The broadcasts that repeat `from` to `to`.
[[nodiscard]] Tms broadcasts(TileShape from, TileShape to);

}  // namespace tw::lowering
