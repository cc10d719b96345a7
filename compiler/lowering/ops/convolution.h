#pragma once

#include "compiler/graph/ops.h"
#include "compiler/lowering/value.h"

namespace tw::lowering {

/// Both take known weights and no bias. `shape` is the result's.
[[nodiscard]] Value convolution(Builder& builder, const ops::Conv& op, const Value& x,
                                const Value& weights, const Dims& shape);
[[nodiscard]] Value transposed_convolution(Builder& builder, const ops::ConvTranspose& op,
                                           const Value& x, const Value& weights, const Dims& shape);

}  // namespace tw::lowering
