#pragma once

#include "compiler/graph/ops.h"
#include "compiler/lowering/value.h"

/// A Graph's elementwise functions, in terms of the few that the chip has.
namespace tw::lowering {

[[nodiscard]] Value function(Builder& builder, ops::UnaryFunction function, const Value& x);
[[nodiscard]] Value function(Builder& builder, ops::BinaryFunction function, const Value& a,
                             const Value& b);
[[nodiscard]] Value clip(Builder& builder, const Value& x, float low, float high);
[[nodiscard]] Value power(Builder& builder, const Value& x, float exponent, bool may_be_zero);
[[nodiscard]] Value where(Builder& builder, const Value& condition, const Value& yes,
                          const Value& no);

}  // namespace tw::lowering
