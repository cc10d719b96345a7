#pragma once

#include <span>

#include "compiler/graph/ops.h"
#include "compiler/lowering/value.h"

namespace tw::lowering {

/// `leading` and `shape`, followed by heads that lie side by side and each start a tile.
[[nodiscard]] Tiling with_heads_on_columns(Digits leading, TileShape shape, std::int64_t heads,
                                           std::int64_t size);

/// No head of keys or values is copied or read twice.
[[nodiscard]] Value attention(Builder& builder, const ops::Attention& op,
                              std::span<const Value> operands);

}  // namespace tw::lowering
