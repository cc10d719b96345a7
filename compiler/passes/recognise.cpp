#include <array>
#include <cmath>
#include <numbers>

#include "compiler/graph/dims.h"
#include "compiler/passes/patterns.h"
#include "compiler/passes/rules.h"

namespace tw::rules {
namespace {

/// Exporters write the same formula in many orders, so parts of one are compared by what they
/// compute: the coefficients of 1, x, x² and x³.
using Cubic = std::array<double, 4>;

/// No spelling of a pattern is deeper, and the limit keeps matching linear in the graph's size.
constexpr int kDeepestPattern = 6;

std::optional<Cubic> product(const Cubic& a, const Cubic& b) {
  Cubic result{};
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < b.size(); ++j) {
      if (a[i] * b[j] == 0) continue;
      if (i + j >= result.size()) return std::nullopt;
      result[i + j] += a[i] * b[j];
    }
  }
  return result;
}

std::optional<Cubic> as_cubic(const Rewriter& graph, ValueId value, ValueId x, int depth = 0) {
  if (value == x) return Cubic{0, 1};
  if (const std::optional<float> scalar = graph.scalar(value)) return Cubic{*scalar};
  const GraphNode& node = graph[value];
  const bool is_cube = is(node, ops::Power{3});
  if (depth == kDeepestPattern ||
      !(is_cube || is(node, kSquare) || is(node, kAdd) || is(node, kMultiply))) {
    return std::nullopt;
  }
  std::optional<Cubic> a = as_cubic(graph, node.operands.front(), x, depth + 1);
  const std::optional<Cubic> b = as_cubic(graph, node.operands.back(), x, depth + 1);
  if (!a || !b) return std::nullopt;
  if (is(node, kAdd)) {
    for (std::size_t power = 0; power < a->size(); ++power) (*a)[power] += (*b)[power];
    return a;
  }
  a = product(*a, *b);
  return a && is_cube ? product(*a, *b) : a;
}

/// Models exported in float16 hold their constants to about this.
bool near(double value, double expected) {
  return std::abs(value - expected) <= 5e-4 * std::abs(expected);
}

/// What `value` is made from by scalar factors, and by scalar terms too if `through_terms`.
ValueId without_scalars(const Rewriter& graph, ValueId value, bool through_terms) {
  for (int depth = 0; depth < kDeepestPattern; ++depth) {
    const GraphNode& node = graph[value];
    const bool linear = is(node, kMultiply) || (through_terms && is(node, kAdd));
    if (!linear || !graph.scalar(node.operands[1])) break;
    value = node.operands[0];
  }
  return value;
}

/// `value` times `factor`; the factor is left out when it is 1 but for rounding.
ValueId times(Rewriter& graph, const GraphNode& like, ValueId value, double factor) {
  if (near(factor, 1)) return value;
  return graph.emit_part(like, kMultiply, {value, graph.emit_scalar(like, factor)});
}

/// Matches `linear * gate` as a multiple of `s·x * (1 + erf(s·x / √2))`, or of the form with tanh.
Replacement gated_gelu(Rewriter& graph, const GraphNode& node, ValueId linear, ValueId gate) {
  const ValueId x = without_scalars(graph, linear, false);
  const ValueId curve = without_scalars(graph, gate, true);
  const bool is_tanh = is(graph[curve], ops::Unary{ops::UnaryFunction::tanh});
  if (!is_tanh && !is(graph[curve], ops::Unary{ops::UnaryFunction::erf})) return std::nullopt;
  const std::optional<Cubic> of_x = as_cubic(graph, linear, x);
  const std::optional<Cubic> of_curve = as_cubic(graph, gate, curve);
  const std::optional<Cubic> inner = as_cubic(graph, graph[curve].operands[0], x);
  if (!of_x || !of_curve || !inner || !near((*of_curve)[0], (*of_curve)[1])) return std::nullopt;

  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  const auto [constant, slope, square, cube] = *inner;
  const double scale = slope / (is_tanh ? sqrt2 * inv_sqrtpi : 1 / sqrt2);
  if (!std::isnormal(scale) || constant != 0 || square != 0 ||
      !near(cube, is_tanh ? slope * 0.044715 * scale * scale : 0)) {
    return std::nullopt;
  }
  const ops::Unary gelu{is_tanh ? ops::UnaryFunction::gelu_tanh : ops::UnaryFunction::gelu};
  const ValueId result = graph.emit(node, gelu, {times(graph, node, x, scale)});
  const double factor = 2 * (*of_x)[1] * (*of_curve)[1] / (near(scale, 1) ? 1 : scale);
  return graph.broadcast_like(node, times(graph, node, result, factor));
}

struct Quotient {
  ValueId numerator;
  ValueId denominator;
};

std::optional<Quotient> as_quotient(const Rewriter& graph, const GraphNode& node) {
  if (is(node, kDivide)) return Quotient{node.operands[0], node.operands[1]};
  if (!is(node, kMultiply)) return std::nullopt;
  for (const int side : {0, 1}) {
    const GraphNode& factor = graph[node.operands[side]];
    if (is(factor, kReciprocal)) return Quotient{node.operands[1 - side], factor.operands[0]};
  }
  return std::nullopt;
}

ops::Reduce mean_from(std::int64_t axis, const Dims& shape) {
  Dims axes = identity_permutation(shape.size());
  axes.erase(axes.begin(), axes.begin() + axis);
  return {ops::ReduceFunction::mean, axes};
}

/// The x of `x - reduce(x)`.
Replacement before_subtracting(const Rewriter& graph, ValueId value, const ops::Reduce& reduce) {
  if (!is(graph[value], kSubtract)) return std::nullopt;
  const ValueId x = graph[value].operands[0];
  const GraphNode& statistic = graph[graph[value].operands[1]];
  return is(statistic, reduce) && statistic.operands[0] == x ? Replacement(x) : std::nullopt;
}

}  // namespace

Replacement recognise_gelu(Rewriter& graph, const GraphNode& node) {
  if (!is(node, kMultiply)) return std::nullopt;
  const Replacement gelu = gated_gelu(graph, node, node.operands[0], node.operands[1]);
  return gelu ? gelu : gated_gelu(graph, node, node.operands[1], node.operands[0]);
}

Replacement recognise_rms_norm(Rewriter& graph, const GraphNode& node) {
  const std::optional<Quotient> quotient = as_quotient(graph, node);
  if (!quotient || !is(graph[quotient->denominator], kSqrt)) return std::nullopt;
  const ValueId x = quotient->numerator;
  const GraphNode* mean = &graph[graph[quotient->denominator].operands[0]];
  std::optional<float> epsilon = 0.0F;
  if (is(*mean, kAdd)) {
    epsilon = graph.scalar(mean->operands[1]);
    mean = &graph[mean->operands[0]];
  }
  const auto* reduce = mean->as<ops::Reduce>();
  if (!epsilon || std::isnan(*epsilon) || reduce == nullptr || reduce->axes.empty()) {
    return std::nullopt;
  }
  const std::int64_t axis = reduce->axes.front();
  const GraphNode& square = graph[mean->operands[0]];
  if (!is(square, kSquare) || square.operands[0] != x || *reduce != mean_from(axis, square.shape)) {
    return std::nullopt;
  }
  return graph.broadcast_like(node, graph.emit(node, ops::RmsNorm{axis, *epsilon}, {x}));
}

Replacement recognise_layer_norm(Rewriter& graph, const GraphNode& node) {
  const auto* norm = node.as<ops::RmsNorm>();
  if (norm == nullptr) return std::nullopt;
  const Replacement x =
      before_subtracting(graph, node.operands[0], mean_from(norm->axis, node.shape));
  return x ? graph.emit(node, ops::LayerNorm{norm->axis, norm->epsilon}, {*x}) : x;
}

Replacement recognise_group_norm(Rewriter& graph, const GraphNode& node) {
  if (!is_any<ops::Reshape>(node) || node.shape.size() < 2) return std::nullopt;
  const GraphNode norm = graph[node.operands[0]];
  if (!is_any<ops::GroupNorm>(norm) || !is_any<ops::Reshape>(graph[norm.operands[0]])) {
    return std::nullopt;
  }
  const ValueId x = graph[norm.operands[0]].operands[0];
  if (graph[x].shape != node.shape || norm.shape[0] != node.shape[0] ||
      node.shape[1] % norm.as<ops::GroupNorm>()->groups != 0) {
    return std::nullopt;
  }
  return graph.emit(norm, norm.op, {x});
}

Replacement recognise_softmax(Rewriter& graph, const GraphNode& node) {
  if (const auto* softmax = node.as<ops::Softmax>()) {
    const Replacement x =
        before_subtracting(graph, node.operands[0], {ops::ReduceFunction::max, {softmax->axis}});
    return x ? graph.emit(node, *softmax, {*x}) : x;
  }
  const std::optional<Quotient> quotient = as_quotient(graph, node);
  if (!quotient) return std::nullopt;
  const GraphNode& exponential = graph[quotient->numerator];
  const GraphNode& total = graph[quotient->denominator];
  const auto* sum = total.as<ops::Reduce>();
  if (!is(exponential, ops::Unary{ops::UnaryFunction::exp}) || sum == nullptr ||
      sum->function != ops::ReduceFunction::sum || sum->axes.size() != 1 ||
      total.operands[0] != quotient->numerator) {
    return std::nullopt;
  }
  return graph.emit(node, ops::Softmax{sum->axes[0]}, exponential.operands);
}

}  // namespace tw::rules
