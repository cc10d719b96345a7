#pragma once

#include "compiler/graph/ops.h"
#include "compiler/lowering/value.h"

namespace tw::lowering {

/// `shape` is the result's.
[[nodiscard]] Value max_pool(Builder& builder, const ops::MaxPool& op, const Value& x,
                             const Dims& shape);
[[nodiscard]] Value average_pool(Builder& builder, const ops::AveragePool& op, const Value& x,
                                 const Dims& shape);

}  // namespace tw::lowering
