#include "compiler/lowering/index_range.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "compiler/lowering/patterns.h"

namespace tw::lowering {
namespace {

struct Interval {
  double least = 0;
  double most = 0;
};
using Bounds = std::optional<Interval>;

Interval spanning(std::initializer_list<double> values) {
  return {std::min(values), std::max(values)};
}

Bounds of_arithmetic(ops::BinaryFunction function, Interval a, Interval b) {
  using enum ops::BinaryFunction;
  switch (function) {
    case add:
      return Interval{a.least + b.least, a.most + b.most};
    case subtract:
      return Interval{a.least - b.most, a.most - b.least};
    case multiply:
      return spanning({a.least * b.least, a.least * b.most, a.most * b.least, a.most * b.most});
    case maximum:
    case minimum:
      return spanning({a.least, a.most, b.least, b.most});
    default:
      return std::nullopt;
  }
}

Interval of_resample(const ops::Resample& op, Interval x) {
  for (const ops::AxisMap& map : op.maps) {
    std::vector<Interval> sums(map.size);
    for (std::size_t term = 0; term < map.to.size(); ++term) {
      const Interval part = spanning({0, map.weights[term] * x.least, map.weights[term] * x.most});
      sums[map.to[term]].least += part.least;
      sums[map.to[term]].most += part.most;
    }
    x = {std::ranges::min(sums, {}, &Interval::least).least,
         std::ranges::max(sums, {}, &Interval::most).most};
  }
  return x;
}

// `known` has the bounds of all earlier nodes.
Bounds bounds_of(const GraphNode& node, const std::vector<Bounds>& known) {
  const auto* binary = node.as<ops::Binary>();
  const auto* input = node.as<ops::Input>();
  if ((binary != nullptr && binary->function >= ops::BinaryFunction::equal) ||
      (input != nullptr && input->dtype == "bool")) {
    return Interval{0, 1};
  }
  if (const auto* constant = node.as<ops::Constant>()) {
    const auto [least, most] = std::ranges::minmax(*constant->values);
    return Interval{least, most};
  }
  if (input != nullptr ||
      !std::ranges::all_of(node.operands, [&](ValueId id) { return known[id].has_value(); }))
    return std::nullopt;
  const auto operand = [&](int index) { return *known[node.operands[index]]; };
  if (binary != nullptr) return of_arithmetic(binary->function, operand(0), operand(1));
  if (node.as<ops::Where>() != nullptr)
    return of_arithmetic(ops::BinaryFunction::maximum, operand(1), operand(2));
  if (const auto* resample = node.as<ops::Resample>()) return of_resample(*resample, operand(0));
  if (is_any_of<ops::Reshape, ops::Transpose, ops::Broadcast, ops::Slice>(node)) return operand(0);
  return std::nullopt;
}

// Of `last`, working only through what it is computed from.
Bounds exact_bounds(const Graph& graph, ValueId last) {
  std::vector<bool> needed(last + 1);
  needed[last] = true;
  for (ValueId id = last; id >= 0; --id) {
    for (const ValueId operand : graph[id].operands)
      needed[operand] = needed[operand] || needed[id];
  }
  std::vector<Bounds> known(last + 1);
  for (ValueId id = 0; id <= last; ++id) {
    const Bounds bounds = needed[id] ? bounds_of(graph[id], known) : std::nullopt;
    if (bounds && std::max(-bounds->least, bounds->most) <= kLargestExactInteger)
      known[id] = bounds;
  }
  return known[last];
}

}  // namespace

std::optional<IndexRange> exact_index_range(const Graph& graph, const GraphNode& embedding) {
  const std::int64_t rows = graph[embedding.operands[0]].shape.front();
  if (is_on_host(graph, embedding.operands[1])) {
    return rows <= kLargestExactInteger ? std::optional{IndexRange{-rows, rows - 1}} : std::nullopt;
  }
  const Bounds bounds = exact_bounds(graph, embedding.operands[1]);
  if (!bounds) return std::nullopt;
  const auto valid = [rows](double index) {
    return std::clamp<std::int64_t>(std::llround(index), -rows, rows - 1);
  };
  return IndexRange{valid(bounds->least), valid(bounds->most)};
}

}  // namespace tw::lowering
