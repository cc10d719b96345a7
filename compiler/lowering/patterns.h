#pragma once

#include "compiler/graph/graph.h"

namespace tw::lowering {

template <class... Kinds>
[[nodiscard]] bool is_any_of(const GraphNode& node) {
  return (std::holds_alternative<Kinds>(node.op) || ...);
}

/// The node of which `id` is the result, seen through any ops of the kinds `Views`.
template <class... Views>
[[nodiscard]] const GraphNode& behind(const Graph& graph, ValueId id) {
  while (is_any_of<Views...>(graph[id])) id = graph[id].operands.front();
  return graph[id];
}

/// True when lowering will find the value Known.
[[nodiscard]] inline bool is_known(const Graph& graph, ValueId id) {
  return is_any_of<ops::Constant>(behind<ops::Reshape>(graph, id));
}

/// True when lowering will find the value OnHost.
[[nodiscard]] inline bool is_on_host(const Graph& graph, ValueId id) {
  return is_any_of<ops::Input>(behind<ops::Reshape, ops::Transpose>(graph, id));
}

}  // namespace tw::lowering
