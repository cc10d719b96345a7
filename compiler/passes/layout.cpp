#include <algorithm>
#include <cmath>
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

Replacement merge_shuffle(Rewriter& graph, const GraphNode& node) {
  // The map has an entry for each position.
  constexpr std::int64_t kMaxPositions = 1024;
  const auto* concat = node.as<ops::Concat>();
  if (concat == nullptr || node.shape[concat->axis] > kMaxPositions) return std::nullopt;
  ops::AxisMap map{.axis = concat->axis, .size = node.shape[concat->axis]};
  Replacement source;
  for (const ValueId operand : node.operands) {
    const GraphNode* piece = &graph[operand];
    std::optional<float> weight = 1.0F;
    if (is(*piece, kMultiply) && graph[piece->operands[0]].shape == piece->shape) {
      weight = graph.scalar(piece->operands[1]);
      piece = &graph[piece->operands[0]];
    }
    const auto* slice = piece->as<ops::Slice>();
    if (!weight || !std::isfinite(*weight) || slice == nullptr || slice->axis != map.axis ||
        source.value_or(piece->operands[0]) != piece->operands[0]) {
      return std::nullopt;
    }
    source = piece->operands[0];
    for (std::int64_t index = 0; index < slice->count; ++index) {
      map.to.push_back(std::ssize(map.to));
      map.from.push_back(slice->start + (index * slice->step));
      map.weights.push_back(*weight);
    }
  }
  if (graph[*source].shape == node.shape && map.from == map.to &&
      std::ranges::count(map.weights, 1.0F) == map.size) {
    return source;
  }
  return graph.emit(node, ops::Resample{{std::move(map)}}, {*source});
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
