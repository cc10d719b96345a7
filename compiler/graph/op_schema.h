#pragma once

#include <array>
#include <string_view>
#include <type_traits>
#include <variant>

#include "compiler/graph/ops.h"

/// The names of ops and of their fields, for whatever reads or writes them.
namespace tw::ops {

/// By index in Any. A kind that is named for its function has no name of its own.
inline constexpr auto kKindNames =
    std::to_array<std::string_view>({"input",      "constant",
                                     "",           "clip",
                                     "leaky_relu", "power",
                                     "",           "where",
                                     "matmul",     "",
                                     "softmax",    "layer_norm",
                                     "rms_norm",   "group_norm",
                                     "conv",       "conv_transpose",
                                     "max_pool",   "average_pool",
                                     "resample",   "reshape",
                                     "transpose",  "broadcast",
                                     "slice",      "concat",
                                     "pad",        "embedding",
                                     "integers",   "unsupported",
                                     "state",      "cache",
                                     "attention",  "partial_argmax"});
static_assert(kKindNames.size() == std::variant_size_v<Any>);

constexpr auto function_names(UnaryFunction) {
  return std::to_array<std::string_view>({"abs", "cos", "erf", "exp", "gelu", "gelu_tanh", "log",
                                          "reciprocal", "sigmoid", "sin", "sqrt", "tanh"});
}
constexpr auto function_names(BinaryFunction) {
  return std::to_array<std::string_view>({"add", "subtract", "multiply", "divide", "maximum",
                                          "minimum", "equal", "less", "less_equal", "quotient"});
}
constexpr auto function_names(ReduceFunction) {
  return std::to_array<std::string_view>({"reduce_sum", "reduce_mean", "reduce_max"});
}

/// Calls `visit(name, field)` for each field of an op or an AxisMap, but for its function and a
/// constant's values. Ops that spell a member alike mean the same by it.
template <class Kind, class Visit>
void for_each_field(Kind& op, const Visit& visit) {
#define TW_FIELD(name) \
  if constexpr (requires { op.name; }) visit(#name, op.name);
  TW_FIELD(type)
  TW_FIELD(reason)
  TW_FIELD(shape)
  TW_FIELD(dtype)
  TW_FIELD(low)
  TW_FIELD(high)
  TW_FIELD(slope)
  TW_FIELD(exponent)
  TW_FIELD(axis)
  TW_FIELD(axes)
  TW_FIELD(groups)
  TW_FIELD(epsilon)
  TW_FIELD(kernel)
  TW_FIELD(strides)
  TW_FIELD(dilations)
  TW_FIELD(pads_before)
  TW_FIELD(pads_after)
  TW_FIELD(counted_before)
  TW_FIELD(counted_after)
  TW_FIELD(maps)
  TW_FIELD(size)
  TW_FIELD(to)
  TW_FIELD(from)
  TW_FIELD(weights)
  TW_FIELD(permutation)
  TW_FIELD(start)
  TW_FIELD(count)
  TW_FIELD(step)
  TW_FIELD(before)
  TW_FIELD(after)
  TW_FIELD(value)
  TW_FIELD(numbers)
  TW_FIELD(next)
  TW_FIELD(store)
  TW_FIELD(blocks)
  TW_FIELD(softcap)
  TW_FIELD(length)
#undef TW_FIELD
  if constexpr (requires { op.window; }) for_each_field(op.window, visit);
}

}  // namespace tw::ops
