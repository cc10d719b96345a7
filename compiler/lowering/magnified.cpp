#include "compiler/lowering/magnified.h"

#include "compiler/graph/patterns.h"

namespace tw::lowering {
namespace {

bool magnifies_last_operand(const GraphNode& node) {
  using enum ops::UnaryFunction;
  const auto* power = node.as<ops::Power>();
  return is(node, ops::Unary{sqrt}) || is(node, ops::Unary{log}) ||
         is(node, ops::Unary{reciprocal}) || is(node, ops::Binary{ops::BinaryFunction::divide}) ||
         (power != nullptr && power->exponent < 1);
}

/// True when a small operand can give a small result. An add of two activations is left out: it
/// would lead back along a network's whole residual path.
bool keeps_small(const Graph& graph, const GraphNode& node) {
  if (is(node, ops::Binary{ops::BinaryFunction::add})) return is_known(graph, node.operands[1]);
  return is_pointwise(node) || is_layout(node) || is_any<ops::Reduce, ops::Softmax>(node);
}

}  // namespace

std::vector<bool> magnified_values(const Graph& graph) {
  std::vector<bool> magnified(graph.nodes.size());
  for (ValueId id = graph.size(); id-- > 0;) {
    const GraphNode& node = graph[id];
    if (magnifies_last_operand(node)) magnified[node.operands.back()] = true;
    if (!magnified[id] || !keeps_small(graph, node)) continue;
    for (const ValueId operand : node.operands) magnified[operand] = true;
  }
  return magnified;
}

}  // namespace tw::lowering
