#pragma once

#include "compiler/graph/ops.h"
#include "compiler/lowering/value.h"

namespace tw::lowering {

[[nodiscard]] Value slice(Builder& builder, const ops::Slice& op, const Value& x);
[[nodiscard]] Value resample(Builder& builder, const ops::Resample& op, Value x);
[[nodiscard]] Value pad(Builder& builder, const ops::Pad& op, Value x);

}  // namespace tw::lowering
