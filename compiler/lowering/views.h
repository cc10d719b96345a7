#pragma once

#include "compiler/lowering/value.h"

/// Rearrangements that only change how a tensor is looked at. They emit nothing, unless its digits
/// do not suit its axes.
namespace tw::lowering {

[[nodiscard]] Value reshaped(Value value, Dims shape);

/// Axis i of the result is axis `permutation[i]`.
[[nodiscard]] Value with_axes_permuted(Builder& builder, const Value& value,
                                       const Dims& permutation);

/// `value` repeated to `shape`, as in numpy.
[[nodiscard]] Value expanded(Builder& builder, const Value& value, const Dims& shape);

/// Undoes `expanded`: an axis along which the tensor is known to repeat gets size 1.
[[nodiscard]] Value unexpanded(Value value);

/// Position i of the result's `axis` is position `indices[i]`.
[[nodiscard]] Value selected(Builder& builder, const Value& value, std::int64_t axis,
                             const Dims& indices);

/// `value`, which is on the host, amid zeros.
[[nodiscard]] Value padded_on_host(Value value, const Dims& before, const Dims& after);

}  // namespace tw::lowering
