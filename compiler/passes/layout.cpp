#include <algorithm>
#include <utility>

#include "compiler/graph/dims.h"
#include "compiler/passes/patterns.h"
#include "compiler/passes/rules.h"

namespace tw::rules {
namespace {

/// The one op that does `first` and then `second`, if both are layout ops of one kind.
std::optional<ops::Any> composed(const GraphNode& first, const GraphNode& second) {
  if (first.op.index() != second.op.index()) return std::nullopt;
  if (is_any<ops::Reshape, ops::Broadcast>(second)) return second.op;
  if (const auto* outer = second.as<ops::Transpose>()) {
    return ops::Transpose{permuted(first.as<ops::Transpose>()->permutation, outer->permutation)};
  }
  if (const auto* outer = second.as<ops::Slice>()) {
    const ops::Slice& inner = *first.as<ops::Slice>();
    if (inner.axis != outer->axis) return std::nullopt;
    return ops::Slice{.axis = inner.axis,
                      .start = inner.start + (outer->start * inner.step),
                      .count = outer->count,
                      .step = outer->count == 1 ? 1 : inner.step * outer->step};
  }
  return std::nullopt;
}

bool undoes(const Rewriter& graph, const GraphNode& first, const GraphNode& second) {
  const std::optional<ops::Any> both = composed(first, second);
  if (!both) return false;
  const Dims& original = graph[first.operands[0]].shape;
  return *both == ops::Any(ops::Reshape{original}) ||
         *both == ops::Any(ops::Transpose{identity_permutation(original.size())});
}

/// Whether the elements keep their order, because only axes of size 1 move.
bool keeps_order(const ops::Transpose& transpose, const Dims& operand) {
  Dims long_axes = transpose.permutation;
  std::erase_if(long_axes, [&](std::int64_t axis) { return operand[axis] == 1; });
  return std::ranges::is_sorted(long_axes);
}

/// A slice that lies within one piece of a concatenation reads that piece instead.
Replacement slice_piece(Rewriter& graph, const GraphNode& node, const GraphNode& whole) {
  ops::Slice slice = *node.as<ops::Slice>();
  if (!is(whole, ops::Concat{slice.axis})) return std::nullopt;
  for (const ValueId piece : whole.operands) {
    const std::int64_t size = graph[piece].shape[slice.axis];
    const std::int64_t last = slice.start + ((slice.count - 1) * slice.step);
    if (std::min(slice.start, last) >= 0 && std::max(slice.start, last) < size) {
      return graph.emit(node, slice, {piece});
    }
    slice.start -= size;
  }
  return std::nullopt;
}

}  // namespace

Replacement merge_layout(Rewriter& graph, const GraphNode& node) {
  if (!is_any<ops::Reshape, ops::Transpose, ops::Broadcast, ops::Slice>(node)) return std::nullopt;
  const GraphNode operand = graph[node.operands[0]];
  if (undoes(graph, operand, node)) return operand.operands[0];
  if (std::optional<ops::Any> both = composed(operand, node)) {
    return graph.emit(node, std::move(*both), operand.operands);
  }
  if (is_activation(operand) && graph.has_one_use(node.operands[0])) {
    const GraphNode& first = graph[operand.operands[0]];
    if (undoes(graph, first, node)) return graph.emit(operand, operand.op, first.operands);
  }
  const auto* transpose = node.as<ops::Transpose>();
  if ((transpose != nullptr && keeps_order(*transpose, operand.shape)) ||
      (is_any<ops::Broadcast>(node) && volume(node.shape) == volume(operand.shape))) {
    return graph.emit(node, ops::Reshape{node.shape}, node.operands);
  }
  return is_any<ops::Slice>(node) ? slice_piece(graph, node, operand) : std::nullopt;
}

Replacement sink_broadcasts(Rewriter& graph, const GraphNode& node) {
  if (!is_pointwise(node)) return std::nullopt;
  std::vector<ValueId> operands = node.operands;
  for (ValueId& operand : operands) {
    if (is_any<ops::Broadcast>(graph[operand])) operand = graph[operand].operands[0];
  }
  if (operands == node.operands) return std::nullopt;
  return graph.broadcast_like(node, graph.emit(node, node.op, std::move(operands)));
}

}  // namespace tw::rules
