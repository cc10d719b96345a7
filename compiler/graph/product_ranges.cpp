#include "compiler/graph/product_ranges.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "compiler/graph/dims.h"
#include "compiler/graph/patterns.h"

namespace tw {
namespace {

constexpr double kUnknown = std::numeric_limits<double>::infinity();

/// A norm limits a row's length far more tightly than its elements would suggest.
struct Limits {
  double element = kUnknown;
  double row = kUnknown;  ///< The Euclidean length along the last axis.
};

double greatest(const ops::Constant& constant) {
  float most = 0;
  for (const float value : *constant.values) most = std::max(most, std::abs(value));
  return most;
}

double times(double a, double b) { return a == 0 || b == 0 ? 0 : a * b; }

double limit_of_product(Limits x, const ops::Constant& weights) {
  const std::int64_t cols = weights.shape.back();
  std::vector<double> sums(cols);
  std::vector<double> squares(cols);
  for (std::span rest(*weights.values); !rest.empty(); rest = rest.subspan(cols)) {
    for (std::int64_t col = 0; col < cols; ++col) {
      sums[col] += std::abs(rest[col]);
      squares[col] += double{rest[col]} * rest[col];
    }
  }
  return std::min(times(x.element, std::ranges::max(sums)),
                  times(x.row, std::sqrt(std::ranges::max(squares))));
}

const ops::Constant* weights_of(const Graph& graph, const GraphNode& node) {
  if (!is_any<ops::MatMul>(node) || graph[node.operands[1]].shape.size() != 2) return nullptr;
  return graph[node.operands[1]].as<ops::Constant>();
}

/// True when the rows of `id` are shares that add up to 1.
bool holds_shares(const Graph& graph, ValueId id) {
  const GraphNode& node = behind<ops::Reshape>(graph, id);
  const auto* softmax = node.as<ops::Softmax>();
  return softmax != nullptr && softmax->axis + 1 == std::ssize(node.shape) &&
         node.shape.back() == graph[id].shape.back();
}

Limits limits_of(const Graph& graph, const GraphNode& node, const std::vector<Limits>& known) {
  const auto in = [&](std::size_t operand) {
    const Dims& shape = graph[node.operands[operand]].shape;
    const bool same_rows =
        !shape.empty() && !node.shape.empty() && shape.back() == node.shape.back();
    return Limits{known[node.operands[operand]].element,
                  same_rows ? known[node.operands[operand]].row : kUnknown};
  };
  const auto normed = [&](std::int64_t axis) {
    const double length =
        std::sqrt(static_cast<double>(volume(std::span(node.shape).subspan(axis))));
    return Limits{length, length};
  };
  using enum ops::UnaryFunction;
  if (const auto* constant = node.as<ops::Constant>()) return {greatest(*constant)};
  if (const auto* norm = node.as<ops::LayerNorm>()) return normed(norm->axis);
  if (const auto* norm = node.as<ops::RmsNorm>()) return normed(norm->axis);
  if (is(node, ops::Unary{sigmoid}) || is(node, ops::Unary{tanh})) return {1};
  if (is_any<ops::Reshape>(node) || is(node, ops::Unary{gelu}) || is(node, ops::Unary{gelu_tanh}))
    return in(0);
  if (is_any<ops::Transpose, ops::Slice, ops::Broadcast>(node)) return {in(0).element};
  if (const auto* clip = node.as<ops::Clip>())
    return clip->low <= 0 && clip->high >= 0 ? in(0) : Limits{};
  if (is(node, ops::Binary{ops::BinaryFunction::add}) ||
      is(node, ops::Binary{ops::BinaryFunction::subtract}))
    return {in(0).element + in(1).element, in(0).row + in(1).row};
  if (is(node, ops::Binary{ops::BinaryFunction::multiply}))
    return {times(in(0).element, in(1).element),
            std::min(times(in(0).row, in(1).element), times(in(0).element, in(1).row))};
  if (const ops::Constant* weights = weights_of(graph, node)) {
    const Limits x = known[node.operands[0]];
    return {x.element < kUnknown ? limit_of_product(x, *weights) : kUnknown};
  }
  if (is_any<ops::MatMul>(node) && holds_shares(graph, node.operands[0])) return {in(1).element};
  return {};
}

}  // namespace

ProductRanges product_ranges(const Graph& graph) {
  std::vector<Limits> known;
  std::map<std::string_view, int> nodes_of_source;
  for (const GraphNode& node : graph.nodes) {
    Limits limits = limits_of(graph, node, known);
    const auto width = static_cast<double>(node.shape.empty() ? 1 : node.shape.back());
    limits.row = std::min(limits.row, limits.element * std::sqrt(width));
    known.push_back(limits);
    if (is_any<ops::MatMul>(node)) ++nodes_of_source[node.source];
  }
  ProductRanges ranges;
  for (ValueId id = 0; id < graph.size(); ++id) {
    const GraphNode& node = graph[id];
    if (weights_of(graph, node) != nullptr && known[id].element < kUnknown &&
        nodes_of_source[node.source] == 1)
      ranges[node.source] = {known[node.operands[0]].element, known[id].element};
  }
  return ranges;
}

}  // namespace tw
