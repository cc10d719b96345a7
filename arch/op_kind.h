#pragma once

#include <cstdint>
#include <string_view>

namespace tw {

/// What a core can run, spelled as a netlist spells it. A sparse matmul is a `matmul` with the
/// `identity` attribute.
enum class OpKind : std::uint8_t {
  // Copies.
  nop,
  datacopy,
  buffer,
  tilizer,
  ethernet_datacopy,
  drainer,
  // The vector unit's functions.
  exp,
  log,
  sqrt,
  reciprocal,
  sigmoid,
  tanh,
  square,
  sine,
  cosine,
  abs,
  gelu,
  gelu_derivative,
  lrelu,
  power,
  dropout,
  // Two operands of one shape.
  add,
  subtract,
  multiply,
  maximum,
  quantization,
  requantization,
  dequantization,
  // The rest.
  matmul,
  depthwise,
  reduce,
  embedding,
  splice,
  topk,
  fused_op,
};
inline constexpr int kOpKindCount = static_cast<int>(OpKind::fused_op) + 1;

[[nodiscard]] std::string_view name_of(OpKind kind);

[[nodiscard]] constexpr bool is_copy(OpKind kind) { return kind <= OpKind::drainer; }
[[nodiscard]] constexpr bool is_sfpu(OpKind kind) {
  return kind >= OpKind::exp && kind <= OpKind::dropout;
}
[[nodiscard]] constexpr bool is_unary(OpKind kind) { return is_copy(kind) || is_sfpu(kind); }
[[nodiscard]] constexpr bool is_binary(OpKind kind) {
  return kind >= OpKind::add && kind <= OpKind::dequantization;
}
[[nodiscard]] constexpr bool is_elementwise(OpKind kind) {
  return is_unary(kind) || is_binary(kind);
}

}  // namespace tw
