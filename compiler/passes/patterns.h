#pragma once

#include <variant>

#include "compiler/graph/graph.h"

/// What rewrite rules ask about a node.
namespace tw::rules {

inline constexpr ops::Binary kAdd{ops::BinaryFunction::add};
inline constexpr ops::Binary kSubtract{ops::BinaryFunction::subtract};
inline constexpr ops::Binary kMultiply{ops::BinaryFunction::multiply};
inline constexpr ops::Binary kDivide{ops::BinaryFunction::divide};
inline constexpr ops::Unary kReciprocal{ops::UnaryFunction::reciprocal};
inline constexpr ops::Unary kSqrt{ops::UnaryFunction::sqrt};
inline constexpr ops::Power kSquare{2};

template <class Kind>
[[nodiscard]] bool is(const GraphNode& node, const Kind& op) {
  const Kind* found = node.as<Kind>();
  return found != nullptr && *found == op;
}

template <class... Kinds>
[[nodiscard]] bool is_any(const GraphNode& node) {
  return (std::holds_alternative<Kinds>(node.op) || ...);
}

[[nodiscard]] inline bool is_activation(const GraphNode& node) {
  return is_any<ops::Unary, ops::Clip, ops::LeakyRelu, ops::Power>(node);
}

[[nodiscard]] inline bool is_pointwise(const GraphNode& node) {
  return is_activation(node) || is_any<ops::Binary, ops::Where>(node);
}

}  // namespace tw::rules
