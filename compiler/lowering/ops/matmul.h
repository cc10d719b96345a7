#pragma once

#include "compiler/lowering/value.h"

namespace tw::lowering {

/// `[..., M, K] × [..., K, N]`. When `b` is a weight and the result will be cut into heads of
/// `head_size` columns, each head starts a tile.
[[nodiscard]] Value matmul(Builder& builder, const Value& a, const Value& b,
                           std::int64_t head_size = 0);

/// The product of `data` and weights that have its columns as their rows.
[[nodiscard]] Edge times_weights(Builder& builder, const ChipOp& kind, const Edge& data,
                                 Tensor weights);

}  // namespace tw::lowering
