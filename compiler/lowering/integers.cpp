#include "compiler/lowering/integers.h"

#include <algorithm>
#include <span>

#include "compiler/graph/patterns.h"

namespace tw::lowering {
namespace {

/// True when each element of its result is one of its operands', so that it can equal another.
bool selects(const GraphNode& node) {
  using enum ops::BinaryFunction;
  return is_layout(node) || takes_greatest(node) || is_any<ops::Where, ops::Clip>(node) ||
         is(node, ops::Binary{maximum}) || is(node, ops::Binary{minimum}) ||
         is(node, ops::Unary{ops::UnaryFunction::abs});
}

}  // namespace

bool is_plain_lookup(const Graph& graph, const GraphNode& embedding) {
  return is_known(graph, embedding.operands[0]) && is_on_host(graph, embedding.operands[1]);
}

Integers::Integers(const Graph& graph, const std::vector<Bounds>& bounds)
    : graph_(graph),
      bounds_(bounds),
      needs_exactness_(graph.nodes.size()),
      rounded_at_(graph.nodes.size()) {
  for (ValueId id = 0; id < graph.size(); ++id) {
    const GraphNode& node = graph[id];
    if (!bounds[id].whole || is_comparison(node)) continue;
    const bool looks_up = is_any<ops::Embedding>(node);
    for (const ValueId operand :
         std::span(node.operands).first(looks_up ? 1 : node.operands.size())) {
      if (!rounded_at_[id]) rounded_at_[id] = rounded_at_[operand];
    }
    if (!rounded_at_[id] && !bounds[id].is_small_integer()) rounded_at_[id] = id;
  }

  std::vector<bool> compared(graph.nodes.size());
  for (ValueId id = graph.size(); id-- > 0;) {
    const GraphNode& node = graph[id];
    const bool one_hot = is_any<ops::Embedding>(node) && !is_plain_lookup(graph, node);
    needs_exactness_[id] = bounds[id].whole || compared[id] || one_hot;
    if (!is_comparison(node) && !(compared[id] && selects(node))) continue;
    for (const ValueId operand : node.operands) compared[operand] = true;
  }
}

std::optional<IndexRange> Integers::index_range(const GraphNode& embedding) const {
  const std::int64_t rows = graph_[embedding.operands[0]].shape.front();
  const ValueId indices = embedding.operands[1];
  if (is_on_host(graph_, indices) && rows <= static_cast<std::int64_t>(kLargestChipInteger))
    return IndexRange{-rows, rows - 1};
  if (!bounds_[indices].whole || rounded_at_[indices]) return std::nullopt;
  const auto valid = [rows](double index) {
    return std::clamp(static_cast<std::int64_t>(index), -rows, rows - 1);
  };
  return IndexRange{valid(bounds_[indices].least), valid(bounds_[indices].most)};
}

}  // namespace tw::lowering
