#include "compiler/graph/bounds.h"

#include <algorithm>
#include <cmath>

#include "compiler/graph/dims.h"
#include "compiler/graph/patterns.h"
#include "support/error.h"

namespace tw {
namespace {

constexpr Bounds kTruth{0, 1, true};

/// A float beyond every integer type, such as a mask's, counts as no integer.
bool is_whole(double value) { return value == std::floor(value) && std::abs(value) <= 0x1p64; }

Bounds exactly(double value) { return {value, value, is_whole(value)}; }

Bounds either(Bounds a, Bounds b) {
  return {std::min(a.least, b.least), std::max(a.most, b.most), a.whole && b.whole};
}

Bounds sum(Bounds a, Bounds b) { return {a.least + b.least, a.most + b.most, a.whole && b.whole}; }

Bounds negated(Bounds x) { return {-x.most, -x.least, x.whole}; }

Bounds product(Bounds a, Bounds b) {
  const auto times = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  const auto [least, most] = std::minmax({times(a.least, b.least), times(a.least, b.most),
                                          times(a.most, b.least), times(a.most, b.most)});
  return {least, most, a.whole && b.whole};
}

Bounds greater(Bounds a, Bounds b) {
  return {std::max(a.least, b.least), std::max(a.most, b.most), a.whole && b.whole};
}

Bounds lesser(Bounds a, Bounds b) { return negated(greater(negated(a), negated(b))); }

Bounds absolute(Bounds x) { return {std::max({0.0, x.least, -x.most}), x.magnitude(), x.whole}; }

Bounds inverse(Bounds x) { return x.may_be_zero() ? Bounds{} : Bounds{1 / x.most, 1 / x.least}; }

template <class Values>
Bounds spanning(const Values& values, bool only_if_whole = false) {
  const bool whole = std::ranges::all_of(values, is_whole);
  if (only_if_whole && !whole) return {};
  const auto [least, most] = std::ranges::minmax(values);
  return {least, most, whole};
}

// A visitor of ops::Any: one node's bounds from its operands'.
struct NodeBounds {
  const Graph& graph;
  const GraphNode& node;
  const std::vector<Bounds>& known;
  bool is_weight = false;

  [[nodiscard]] Bounds in(int operand = 0) const { return known[node.operands[operand]]; }

  Bounds operator()(const ops::Input& op) const { return bounds_of(op.dtype); }
  Bounds operator()(const ops::State& op) const { return bounds_of(op.dtype); }
  Bounds operator()(const ops::Constant& op) const { return spanning(*op.values, is_weight); }
  Bounds operator()(const ops::Integers& op) const { return spanning(op.numbers); }

  Bounds operator()(const ops::Unary& op) const {
    using enum ops::UnaryFunction;
    const Bounds x = in();
    const Bounds positive = greater(x, exactly(0));
    switch (op.function) {
      case abs:
        return absolute(x);
      case cos:
      case erf:
      case sin:
      case tanh:
        return {-1, 1};
      case exp:
        return {std::exp(x.least), std::exp(x.most)};
      case gelu:
      case gelu_tanh:
        return {-1, positive.most};
      case log:
        return {std::log(positive.least), std::log(positive.most)};
      case reciprocal:
        return inverse(x);
      case sigmoid:
        return {0, 1};
      case sqrt:
        return {std::sqrt(positive.least), std::sqrt(positive.most)};
    }
    fail_internally("unknown unary function");
  }
  Bounds operator()(const ops::Clip& op) const {
    const auto side = [](float limit) { return Bounds{limit, limit, limit == std::floor(limit)}; };
    return lesser(greater(in(), side(op.low)), side(op.high));
  }
  Bounds operator()(const ops::LeakyRelu& op) const {
    return either(in(), product(in(), exactly(op.slope)));
  }
  Bounds operator()(const ops::Power& op) const {
    const Bounds x = absolute(in());
    const auto [least, most] =
        std::minmax({std::pow(x.least, op.exponent), std::pow(x.most, op.exponent)});
    const bool keeps_sign = std::abs(std::fmod(op.exponent, 2.0F)) == 1 && in().least < 0;
    return {keeps_sign ? -most : least, most, x.whole && op.exponent >= 0 && is_whole(op.exponent)};
  }
  Bounds operator()(const ops::Binary& op) const {
    using enum ops::BinaryFunction;
    switch (op.function) {
      case add:
        return sum(in(0), in(1));
      case subtract:
        return sum(in(0), negated(in(1)));
      case multiply:
        return product(in(0), in(1));
      case divide:
        return product(in(0), inverse(in(1)));
      case maximum:
        return greater(in(0), in(1));
      case minimum:
        return lesser(in(0), in(1));
      case equal:
      case less:
      case less_equal:
        return kTruth;
      case quotient:
        return {-in(0).magnitude(), in(0).magnitude(), true};
    }
    fail_internally("unknown binary function");
  }
  Bounds operator()(const ops::Where&) const { return either(in(1), in(2)); }

  Bounds operator()(const ops::MatMul&) const {
    const auto terms = static_cast<double>(graph[node.operands[0]].shape.back());
    return product(product(in(0), in(1)), exactly(terms));
  }
  Bounds operator()(const ops::Reduce& op) const {
    if (op.function == ops::ReduceFunction::max) return in();
    if (op.function == ops::ReduceFunction::mean) return {in().least, in().most};
    const std::int64_t terms = volume(graph[node.operands[0]].shape) / volume(node.shape);
    return product(in(), exactly(static_cast<double>(terms)));
  }
  Bounds operator()(const ops::Softmax&) const { return {0, 1}; }
  Bounds operator()(const ops::Resample& op) const {
    Bounds x = in();
    for (const ops::AxisMap& map : op.maps) {
      std::vector<Bounds> sums(map.size, exactly(0));
      for (std::size_t term = 0; term < map.to.size(); ++term)
        sums[map.to[term]] = sum(sums[map.to[term]], product(x, exactly(map.weights[term])));
      x = sums.front();
      for (const Bounds& each : sums) x = either(x, each);
    }
    return x;
  }
  Bounds operator()(const ops::Concat&) const {
    Bounds all = in();
    for (const ValueId operand : node.operands) all = either(all, known[operand]);
    return all;
  }
  Bounds operator()(const ops::Pad& op) const { return either(in(), exactly(op.value)); }

  template <class Kind>
  Bounds operator()(const Kind&) const {
    return is_layout(node) || is_any<ops::MaxPool, ops::Embedding>(node) ? in() : Bounds{};
  }
};

}  // namespace

Bounds bounds_of(const std::string& dtype) {
  if (dtype == "bool") return kTruth;
  if (dtype.find("int") == std::string::npos) return {};
  const double count = std::exp2(std::stoi(dtype.substr(dtype.find("int") + 3)));
  return dtype.starts_with('u') ? Bounds{0, count - 1, true}
                                : Bounds{-count / 2, (count / 2) - 1, true};
}

std::vector<Bounds> bounds_of(const Graph& graph) {
  // Weights are most of a model, and their range would tell next to nothing.
  std::vector<int> other_uses = use_counts(graph);
  for (const GraphNode& node : graph.nodes) {
    if (is_any<ops::MatMul, ops::Conv, ops::ConvTranspose>(node)) --other_uses[node.operands[1]];
  }
  std::vector<Bounds> known;
  for (const GraphNode& node : graph.nodes) {
    Bounds bounds =
        std::visit(NodeBounds{graph, node, known, other_uses[known.size()] == 0}, node.op);
    if (std::isnan(bounds.least)) bounds.least = -kInfinity;
    if (std::isnan(bounds.most)) bounds.most = kInfinity;
    known.push_back(bounds);
  }
  return known;
}

bool compares_input_safely(const Graph& graph, const GraphNode& node,
                           const std::vector<Bounds>& bounds) {
  const auto is_input = [&](ValueId id) {
    while (is_any<ops::Reshape, ops::Transpose, ops::Broadcast, ops::Slice>(graph[id]) ||
           is(graph[id], ops::Unary{ops::UnaryFunction::abs})) {
      id = graph[id].operands.front();
    }
    return is_any<ops::Input>(graph[id]);
  };
  const auto is_safe = [&](ValueId input, ValueId constant) {
    return is_input(input) && is_known(graph, constant) && bounds[constant].whole &&
           bounds[constant].magnitude() < kLargestChipInteger;
  };
  return is_comparison(node) && (is_safe(node.operands[0], node.operands[1]) ||
                                 is_safe(node.operands[1], node.operands[0]));
}

}  // namespace tw
