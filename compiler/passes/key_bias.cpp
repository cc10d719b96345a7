#include <span>

#include "compiler/graph/dims.h"
#include "compiler/passes/patterns.h"
#include "compiler/passes/rules.h"

namespace tw::rules {
namespace {

/// Where `axis` of a reshaped value lay before, if it was an axis then too.
std::optional<std::size_t> axis_before_reshape(const Dims& before, const Dims& after,
                                               std::size_t axis) {
  const std::int64_t leading = volume(std::span(after).first(axis));
  for (std::size_t own = 0; own < before.size(); ++own) {
    if (before[own] == after[axis] && volume(std::span(before).first(own)) == leading) return own;
  }
  return std::nullopt;
}

/// `value` without a constant term that is the same all along `axis`, and so shifts each line of
/// scores as a whole. Nothing if it has none.
Replacement without_shift(Rewriter& graph, ValueId value, std::size_t axis, bool in_keys) {
  if (!graph.has_one_use(value)) return std::nullopt;
  const GraphNode node = graph[value];
  const auto through = [&](std::size_t operand, std::size_t own_axis, bool keys) -> Replacement {
    const Replacement changed = without_shift(graph, node.operands[operand], own_axis, keys);
    if (!changed) return std::nullopt;
    std::vector<ValueId> operands = node.operands;
    operands[operand] = *changed;
    return graph.emit(node, node.op, std::move(operands));
  };
  if (const auto* transpose = node.as<ops::Transpose>())
    return through(0, transpose->permutation[axis], in_keys);
  if (is_any<ops::Reshape>(node)) {
    const auto before = axis_before_reshape(graph[node.operands[0]].shape, node.shape, axis);
    return before ? through(0, *before, in_keys) : std::nullopt;
  }
  if (is_any<ops::MatMul>(node)) {
    if (in_keys || axis + 1 != node.shape.size()) return std::nullopt;
    return through(1, graph[node.operands[1]].shape.size() - 1, true);
  }
  if (!is(node, kAdd) && !is(node, kMultiply)) return std::nullopt;
  const auto is_whole = [&](std::size_t operand) {
    return graph[node.operands[operand]].shape == node.shape;
  };
  const bool is_level = graph.constant(node.operands[1]) != nullptr &&
                        with_rank(graph[node.operands[1]].shape, node.shape.size())[axis] == 1;
  if (is(node, kMultiply))
    return is_level && is_whole(0) ? through(0, axis, in_keys) : std::nullopt;
  if (in_keys) return is_level && is_whole(0) ? Replacement(node.operands[0]) : std::nullopt;
  // A mask is added to the scores, on either side.
  for (const std::size_t operand : {0, 1}) {
    if (const Replacement sum = is_whole(operand) ? through(operand, axis, false) : std::nullopt)
      return sum;
  }
  return std::nullopt;
}

}  // namespace

Replacement drop_key_bias(Rewriter& graph, const GraphNode& node) {
  const auto* softmax = node.as<ops::Softmax>();
  if (softmax == nullptr) return std::nullopt;
  const Replacement scores = without_shift(graph, node.operands[0], softmax->axis, false);
  return scores ? Replacement(graph.emit(node, node.op, {*scores})) : std::nullopt;
}

}  // namespace tw::rules
