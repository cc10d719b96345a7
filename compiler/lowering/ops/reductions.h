#pragma once

#include "compiler/graph/ops.h"
#include "compiler/lowering/value.h"

namespace tw::lowering {

/// The reduced axes stay, with size 1.
[[nodiscard]] Value reduce(Builder& builder, ops::ReduceFunction function, const Value& x,
                           const Dims& axes);

[[nodiscard]] Value softmax(Builder& builder, const Value& x, std::int64_t axis);

/// Over the last axis, which stays where it lies: along rows and columns both, if it is wrapped.
[[nodiscard]] Value softmax_in_place(Builder& builder, const Value& x);

/// Divides each of `groups` equal runs of elements by the root of its mean square plus `epsilon`.
/// With `centre`, the run's mean is taken away first.
[[nodiscard]] Value normalise(Builder& builder, const Value& x, std::int64_t groups, float epsilon,
                              bool centre);

}  // namespace tw::lowering
