#include <algorithm>
#include <cmath>

#include "compiler/graph/dims.h"
#include "compiler/passes/patterns.h"
#include "compiler/passes/rules.h"

namespace tw::rules {
namespace {

/// Enough to reach from attention's scores back to the query's weights.
constexpr int kMaxDepth = 8;

/// Whether `constant`, broadcast against `shape`, varies along `axis` at most.
bool varies_only_along(const Dims& constant, const Dims& shape, std::size_t axis) {
  return constant.size() <= shape.size() &&
         volume(constant) == with_rank(constant, shape.size())[axis];
}

bool is_convolution(const Rewriter& graph, const GraphNode& node) {
  return is_any<ops::Conv, ops::ConvTranspose>(node) &&
         std::all_of(node.operands.begin() + 1, node.operands.end(),
                     [&](ValueId operand) { return graph.constant(operand) != nullptr; });
}

bool has_constant_term(const Rewriter& graph, const GraphNode& node) {
  return is(node, kAdd) && graph.constant(node.operands[1]) != nullptr;
}

/// Whether `node` applies to its first operand a constant that is safe to regroup. A mask is not:
/// it would swallow or overflow whatever joined it.
bool applies_moderate_constant(const Rewriter& graph, const GraphNode& node, ops::Binary op) {
  constexpr float kLargest = 0x1p12F;
  if (!is(node, op) || graph[node.operands[0]].shape != node.shape) return false;
  const ops::Constant* constant = graph.constant(node.operands[1]);
  return constant != nullptr &&
         std::ranges::all_of(*constant->values, [](float x) { return std::abs(x) <= kLargest; });
}

/// A constant that varies along the channels of `conv` alone, as one value for each.
ValueId channel_vector(Rewriter& graph, const GraphNode& conv, ValueId constant) {
  const ValueId flat =
      graph.emit_part(conv, ops::Reshape{{volume(graph[constant].shape)}}, {constant});
  return graph.emit_part(conv, ops::Broadcast{{conv.shape[1]}}, {flat});
}

/// `constant` times `factor`, under the constant's own name.
ValueId scaled_constant(Rewriter& graph, ValueId constant, ValueId factor) {
  const GraphNode original = graph[constant];
  const ValueId product = graph.emit_part(original, kMultiply, {constant, factor});
  return graph.constant(product) != nullptr ? graph.emit(original, graph[product].op) : product;
}

ValueId scaled_convolution(Rewriter& graph, const GraphNode& conv, ValueId factor) {
  const ValueId channels = channel_vector(graph, conv, factor);
  std::vector<ValueId> operands = conv.operands;
  const Dims filters = graph[operands[1]].shape;
  ValueId per_filter = 0;
  if (const auto* transposed = conv.as<ops::ConvTranspose>()) {
    const std::int64_t groups = transposed->groups;
    per_filter = graph.emit_part(conv, ops::Reshape{{groups, 1, filters[1]}}, {channels});
    per_filter = graph.emit_part(conv, ops::Broadcast{{groups, filters[0] / groups, filters[1]}},
                                 {per_filter});
    per_filter = graph.emit_part(conv, ops::Reshape{{filters[0], filters[1], 1, 1}}, {per_filter});
  } else {
    per_filter = graph.emit_part(conv, ops::Reshape{{filters[0], 1, 1, 1}}, {channels});
  }
  operands[1] = scaled_constant(graph, operands[1], per_filter);
  if (operands.size() == 3) operands[2] = scaled_constant(graph, operands[2], channels);
  return graph.emit(conv, conv.op, operands);
}

/// `value * factor` at no cost in ops, if constants on the way to `value` can take the factor.
Replacement scaled(Rewriter& graph, ValueId value, ValueId factor, int depth = 0) {
  if (depth == kMaxDepth || !graph.has_one_use(value)) return std::nullopt;
  const GraphNode node = graph[value];
  const Dims factor_shape = graph[factor].shape;
  std::vector<ValueId> operands = node.operands;
  const auto scale_operand = [&](int index) {
    const Replacement operand = graph.constant(operands[index]) != nullptr
                                    ? scaled_constant(graph, operands[index], factor)
                                    : scaled(graph, operands[index], factor, depth + 1);
    if (operand) operands[index] = *operand;
    return operand.has_value();
  };

  bool absorbed = false;
  if (is_convolution(graph, node) && varies_only_along(factor_shape, node.shape, 1)) {
    return scaled_convolution(graph, node, factor);
  }
  if (applies_moderate_constant(graph, node, kMultiply)) {
    absorbed = scale_operand(1);
  } else if (has_constant_term(graph, node)) {
    absorbed = graph[operands[0]].shape == node.shape && scale_operand(0) && scale_operand(1);
  } else if (is_any<ops::MatMul>(node) && graph.constant(operands[1]) != nullptr) {
    absorbed = factor_shape.size() <= 1 && scale_operand(1);
  } else if (is_any<ops::MatMul, ops::Reshape, ops::Transpose>(node)) {
    absorbed = factor_shape.empty() && scale_operand(0);
  }
  return absorbed ? Replacement(graph.emit(node, node.op, operands)) : std::nullopt;
}

}  // namespace

Replacement absorb_scale(Rewriter& graph, const GraphNode& node) {
  if (!applies_moderate_constant(graph, node, kMultiply)) return std::nullopt;
  // Without its leading axes of size 1, a factor suits operands of any rank.
  Dims shape = graph[node.operands[1]].shape;
  shape.erase(shape.begin(), std::ranges::find_if(shape, [](auto size) { return size > 1; }));
  const ValueId factor = graph.emit_part(node, ops::Reshape{shape}, {node.operands[1]});
  return scaled(graph, node.operands[0], factor);
}

Replacement absorb_shift(Rewriter& graph, const GraphNode& node) {
  if (!applies_moderate_constant(graph, node, kAdd) || !graph.has_one_use(node.operands[0])) {
    return std::nullopt;
  }
  const GraphNode producer = graph[node.operands[0]];
  const ValueId term = node.operands[1];
  std::vector<ValueId> operands = producer.operands;
  if (is_convolution(graph, producer) && varies_only_along(graph[term].shape, node.shape, 1)) {
    ValueId bias = channel_vector(graph, producer, term);
    if (operands.size() == 3) bias = graph.emit_part(producer, kAdd, {operands[2], bias});
    return graph.emit(producer, producer.op, {operands[0], operands[1], bias});
  }
  if (!applies_moderate_constant(graph, producer, kAdd)) return std::nullopt;
  // A sum that is larger than both terms would cost more to hold than the op that it saves.
  const Dims& first = graph[operands[1]].shape;
  const Dims& second = graph[term].shape;
  if (volume(*broadcast_shape(first, second)) > std::max(volume(first), volume(second))) {
    return std::nullopt;
  }
  operands[1] = graph.emit_part(producer, kAdd, {operands[1], term});
  return graph.emit(producer, kAdd, operands);
}

Replacement absorb_padding(Rewriter& graph, const GraphNode& node) {
  if (!is_any<ops::Conv>(node)) return std::nullopt;
  const GraphNode& input = graph[node.operands[0]];
  const auto* pad = input.as<ops::Pad>();
  if (pad == nullptr || pad->value != 0 ||
      pad->before[0] + pad->before[1] + pad->after[0] + pad->after[1] != 0) {
    return std::nullopt;
  }
  ops::Conv conv = *node.as<ops::Conv>();
  for (const int side : {0, 1}) {
    conv.window.pads_before[side] += pad->before[2 + side];
    conv.window.pads_after[side] += pad->after[2 + side];
  }
  std::vector<ValueId> operands = node.operands;
  operands[0] = input.operands[0];
  return graph.emit(node, conv, operands);
}

}  // namespace tw::rules
