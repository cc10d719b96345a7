#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/graph/dims.h"
#include "compiler/passes/patterns.h"
#include "compiler/passes/rules.h"

namespace tw::rules {
namespace {

constexpr ops::Binary kMaximum{ops::BinaryFunction::maximum};
constexpr ops::Binary kMinimum{ops::BinaryFunction::minimum};

bool returns_first_operand(const Rewriter& graph, const GraphNode& node) {
  if (node.operands.empty()) return false;
  if (is(node, kAdd)) return graph.scalar(node.operands[1]) == 0.0F;
  if (is(node, kMultiply)) return graph.scalar(node.operands[1]) == 1.0F;
  if (node.shape != graph[node.operands[0]].shape) return false;
  if (const auto* slice = node.as<ops::Slice>()) return slice->start == 0;
  return is_any<ops::Reshape, ops::Broadcast, ops::Pad, ops::Concat, ops::Reduce>(node) ||
         is(node, ops::Transpose{identity_permutation(node.shape.size())}) ||
         is(node, ops::Resample{}) || is(node, ops::Power{1}) ||
         is(node, ops::Clip{-kInfinity, kInfinity});
}

Replacement normalise_power(Rewriter& graph, const GraphNode& node, float exponent) {
  if (exponent == 0.5F) return graph.emit(node, kSqrt, node.operands);
  if (exponent == -1) return graph.emit(node, kReciprocal, node.operands);
  if (exponent == -0.5F) {
    return graph.emit(node, kReciprocal, {graph.emit_part(node, kSqrt, node.operands)});
  }
  return std::nullopt;
}

Replacement merge_clips(Rewriter& graph, const GraphNode& node, const ops::Clip& outer) {
  const GraphNode& operand = graph[node.operands[0]];
  const auto* inner = operand.as<ops::Clip>();
  if (inner == nullptr) return std::nullopt;
  const auto clip = [&](float x) { return std::min(std::max(x, outer.low), outer.high); };
  return graph.emit(node, ops::Clip{clip(inner->low), clip(inner->high)}, operand.operands);
}

Replacement normalise_left_constant(Rewriter& graph, const GraphNode& node) {
  const ValueId constant = node.operands[0];
  const ValueId x = node.operands[1];
  if (is(node, kAdd) || is(node, kMultiply) || is(node, kMaximum) || is(node, kMinimum)) {
    return graph.emit(node, node.op, {x, constant});
  }
  if (is(node, kDivide) && graph.scalar(constant) == 1.0F) {
    return graph.broadcast_like(node, graph.emit(node, kReciprocal, {x}));
  }
  return std::nullopt;
}

bool is_safely_invertible(const ops::Constant& constant) {
  return std::ranges::all_of(*constant.values, [](float x) { return std::isnormal(1 / x); });
}

Replacement normalise_right_constant(Rewriter& graph, const GraphNode& node) {
  const ValueId x = node.operands[0];
  const ValueId constant = node.operands[1];
  if (is(node, kSubtract)) {
    const ValueId minus_one = graph.emit_scalar(node, -1);
    return graph.emit(node, kAdd, {x, graph.emit_part(node, kMultiply, {constant, minus_one})});
  }
  if (is(node, kDivide) && is_safely_invertible(*graph.constant(constant))) {
    return graph.emit(node, kMultiply, {x, graph.emit_part(node, kReciprocal, {constant})});
  }
  const std::optional<float> bound = graph.scalar(constant);
  if (bound && !std::isnan(*bound) && (is(node, kMaximum) || is(node, kMinimum))) {
    const ops::Clip clip = is(node, kMaximum) ? ops::Clip{*bound} : ops::Clip{-kInfinity, *bound};
    return graph.broadcast_like(node, graph.emit(node, clip, {x}));
  }
  return std::nullopt;
}

}  // namespace

Replacement drop_identity(Rewriter& graph, const GraphNode& node) {
  if (returns_first_operand(graph, node)) return graph.broadcast_like(node, node.operands[0]);
  if (is_any<ops::Where>(node)) {
    if (const std::optional<float> condition = graph.scalar(node.operands[0])) {
      return graph.broadcast_like(node, node.operands[*condition != 0 ? 1 : 2]);
    }
  }
  return std::nullopt;
}

Replacement normalise_arithmetic(Rewriter& graph, const GraphNode& node) {
  if (const auto* power = node.as<ops::Power>())
    return normalise_power(graph, node, power->exponent);
  if (const auto* clip = node.as<ops::Clip>()) return merge_clips(graph, node, *clip);
  if (!is_any<ops::Binary>(node)) return std::nullopt;
  if (graph.constant(node.operands[1]) != nullptr) return normalise_right_constant(graph, node);
  if (graph.constant(node.operands[0]) != nullptr) return normalise_left_constant(graph, node);
  if (is(node, kMultiply) && node.operands[0] == node.operands[1]) {
    return graph.emit(node, kSquare, {node.operands[0]});
  }
  return std::nullopt;
}

}  // namespace tw::rules
