#include "compiler/lowering/warnings.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "compiler/graph/patterns.h"

namespace tw::lowering {
namespace {

/// A smaller number is meant as it is, so it may not saturate even where nothing shows it.
constexpr float kLeastMask = 1e8F;

/// The nodes at which an integer may be rounded that is then compared with another, or returned.
std::set<ValueId> rounded_integers(const Graph& graph, const Facts& facts) {
  std::set<ValueId> found;
  const auto needs = [&](ValueId id) {
    if (const std::optional<ValueId> at = facts.integers.rounded_at(id)) found.insert(*at);
  };
  for (const GraphNode& node : graph.nodes) {
    const auto is_whole = [&](ValueId id) { return facts.bounds[id].whole; };
    if (!is_comparison(node) || !std::ranges::all_of(node.operands, is_whole) ||
        compares_input_safely(graph, node, facts.bounds)) {
      continue;
    }
    for (const ValueId operand : node.operands) {
      // A comparison takes a constant in two parts, which hold it.
      if (!is_known(graph, operand)) needs(operand);
    }
  }
  for (const GraphOutput& output : graph.outputs) {
    if (bounds_of(output.dtype).whole) needs(output.value);
  }
  return found;
}

}  // namespace

Problems reasons_to_warn(const Graph& graph, const Facts& facts) {
  Problems warnings;
  for (const ValueId id : rounded_integers(graph, facts)) {
    warnings.push_back(
        {.rule = "rounded-integer",
         .subject = graph[id].source,
         .message = fmt::format("its integers may reach {:g}, and the chip, which needs them for "
                                "ops that the host does not do, rounds those beyond {}",
                                facts.bounds[id].magnitude(), kLargestChipInteger),
         .remedy = "return the truth values or activations, and do that arithmetic outside the "
                   "model"});
  }
  if (!facts.range.saturates) return warnings;
  const auto warn_of_stand_in = [&](const GraphNode& node, float constant) {
    const Problem problem{
        .rule = "format-range",
        .subject = node.source,
        .message = fmt::format(
            "it depends on a constant of {:g}, and five exponent bits are sure to hold only {}",
            constant, facts.range.masked),
        .remedy = "use a format that ends in _b, such as --format Float16_b"};
    if (std::ranges::count(warnings, problem) == 0) warnings.push_back(problem);
  };
  for (const GraphNode& node : graph.nodes) {
    for (const ValueId operand : node.operands) {
      const float constant = facts.masking[operand].replaced_constant;
      if (is_known(graph, operand) && constant > 0 && constant < kLeastMask)
        warn_of_stand_in(node, constant);
    }
  }
  for (const GraphOutput& output : graph.outputs) {
    const float constant = facts.masking[output.value].replaced_constant;
    if (constant >= kLeastMask) warn_of_stand_in(graph[output.value], constant);
  }
  return warnings;
}

}  // namespace tw::lowering
