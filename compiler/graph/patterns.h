#pragma once

#include <variant>

#include "compiler/graph/graph.h"

// What passes and lowering ask about a node.

namespace tw {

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

[[nodiscard]] inline bool is_comparison(const GraphNode& node) {
  using enum ops::BinaryFunction;
  return is(node, ops::Binary{equal}) || is(node, ops::Binary{less}) ||
         is(node, ops::Binary{less_equal});
}

/// True when it moves elements, and changes none.
[[nodiscard]] inline bool is_layout(const GraphNode& node) {
  return is_any<ops::Reshape, ops::Transpose, ops::Broadcast, ops::Slice, ops::Concat, ops::Pad>(
      node);
}

[[nodiscard]] inline bool takes_greatest(const GraphNode& node) {
  const auto* reduce = node.as<ops::Reduce>();
  return is_any<ops::MaxPool>(node) ||
         (reduce != nullptr && reduce->function == ops::ReduceFunction::max);
}

/// The node of which `id` is the result, seen through any ops of the kinds `Views`.
template <class... Views>
[[nodiscard]] const GraphNode& behind(const Graph& graph, ValueId id) {
  while (is_any<Views...>(graph[id])) id = graph[id].operands.front();
  return graph[id];
}

/// True for a constant, reshaped or not.
[[nodiscard]] inline bool is_known(const Graph& graph, ValueId id) {
  return is_any<ops::Constant, ops::Integers>(behind<ops::Reshape>(graph, id));
}

/// True for an input as the host can write it to a queue: reshaped and transposed at most.
[[nodiscard]] inline bool is_on_host(const Graph& graph, ValueId id) {
  return is_any<ops::Input>(behind<ops::Reshape, ops::Transpose>(graph, id));
}

}  // namespace tw
