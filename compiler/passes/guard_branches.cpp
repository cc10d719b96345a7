#include "compiler/passes/guard_branches.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <utility>

#include "compiler/graph/bounds.h"
#include "compiler/graph/dims.h"
#include "compiler/passes/patterns.h"
#include "compiler/passes/prune.h"

namespace tw {
namespace {

using namespace rules;

constexpr float kLargestExponent = 80;
constexpr float kLeastPositive = 1e-30F;

/// The operands on which an op's result is finite.
enum class Domain : std::uint8_t { not_negative, positive, not_zero, not_large };

/// The domain of `node`, if its last operand, which has `bounds`, may leave it.
std::optional<Domain> domain_at_risk(const GraphNode& node, Bounds bounds) {
  const auto* power = node.as<ops::Power>();
  const bool is_root = power != nullptr && power->exponent != std::floor(power->exponent);
  const bool inverts = power != nullptr && power->exponent < 0;
  if (is(node, ops::Unary{ops::UnaryFunction::log}) || (is_root && inverts)) {
    if (bounds.least <= 0) return Domain::positive;
  } else if (is(node, kSqrt) || is_root) {
    if (bounds.least < 0) return Domain::not_negative;
  } else if (is(node, kReciprocal) || is(node, kDivide) || inverts) {
    if (bounds.may_be_zero()) return Domain::not_zero;
  } else if (is(node, ops::Unary{ops::UnaryFunction::exp}) && bounds.most > kLargestExponent) {
    return Domain::not_large;
  }
  return std::nullopt;
}

struct Condition {
  ValueId value = 0;
  bool holds = true;

  auto operator<=>(const Condition&) const = default;
};

/// Which elements of a value reach an output.
struct Need {
  bool in_branches = true;  ///< Only through a branch of some `where`.
  /// If known: just the elements at which all of these are met.
  std::optional<std::set<Condition>> conditions;

  void join(const Need& other) {
    in_branches = in_branches && other.in_branches;
    if (conditions != other.conditions) conditions.reset();
  }
};

Need need_of_operand(const GraphNode& reader, std::size_t operand, Need need) {
  if (is_any<ops::Where>(reader) && operand > 0) {
    if (!need.conditions) need.conditions.emplace();
    need.conditions->insert({reader.operands[0], operand == 1});
    return {.conditions = std::move(need.conditions)};
  }
  // A comparison with NaN has an answer, which another operand would change.
  if (is_comparison(reader) && !need.conditions) return {.in_branches = false};
  if (!is_pointwise(reader)) need.conditions.reset();
  return need;
}

std::vector<std::optional<Need>> needs_of(const Graph& graph) {
  std::vector<std::optional<Need>> needs(graph.nodes.size());
  for (const GraphOutput& output : graph.outputs) needs[output.value] = {.in_branches = false};
  for (ValueId id = graph.size(); id-- > 0;) {
    for (std::size_t index = 0; needs[id] && index < graph[id].operands.size(); ++index) {
      Need need = need_of_operand(graph[id], index, *needs[id]);
      std::optional<Need>& all = needs[graph[id].operands[index]];
      if (all) need.join(*all);
      all = std::move(need);
    }
  }
  return needs;
}

/// Appends the nodes that make the last operand of one op safe.
class Guard {
 public:
  Guard(Graph& graph, ValueId op)
      : graph_(graph), name_(graph[op].name + ".guard"), source_(graph[op].source) {}

  /// A harmless number wherever the result is not needed, so a NaN that is needed stays one.
  ValueId masked(ValueId x, Domain domain, const std::set<Condition>& conditions) {
    const bool takes_zero = domain == Domain::not_negative || domain == Domain::not_large;
    const ValueId harmless = scalar(takes_zero ? 0 : 1);
    for (const auto& [condition, holds] : conditions)
      x = add(ops::Where{}, {condition, holds ? x : harmless, holds ? harmless : x});
    return x;
  }

  /// The nearest number in the domain.
  ValueId clamped(ValueId x, Domain domain) {
    switch (domain) {
      case Domain::not_negative:
        return add(ops::Clip{}, {x});
      case Domain::positive:
        return add(ops::Clip{kLeastPositive}, {x});
      case Domain::not_large:
        return add(ops::Clip{-kInfinity, kLargestExponent}, {x});
      case Domain::not_zero:
        break;
    }
    return add(kAdd, {x, add(ops::Binary{ops::BinaryFunction::equal}, {x, scalar(0)})});
  }

 private:
  ValueId add(ops::Any op, std::vector<ValueId> operands) {
    return graph_.add(name_, std::move(op), std::move(operands), source_);
  }
  ValueId scalar(float value) { return graph_.add_constant(name_, {}, {value}); }

  Graph& graph_;
  std::string name_;
  std::string source_;
};

}  // namespace

Graph with_branches_guarded(Graph graph) {
  if (std::ranges::none_of(graph.nodes, is_any<ops::Where>)) return graph;
  const std::vector<Bounds> bounds = bounds_of(graph);
  const std::vector<std::optional<Need>> needs = needs_of(graph);
  for (ValueId id = 0; id < std::ssize(needs); ++id) {
    if (!needs[id] || !needs[id]->in_branches || graph[id].operands.empty()) continue;
    const ValueId x = graph[id].operands.back();
    const std::optional<Domain> domain = domain_at_risk(graph[id], bounds[x]);
    if (!domain) continue;
    const auto& conditions = needs[id]->conditions;
    const auto fits = [&](Condition condition) {
      return broadcast_shape(graph[condition.value].shape, graph[id].shape) == graph[id].shape;
    };
    Guard guard(graph, id);
    const ValueId safe = conditions && std::ranges::all_of(*conditions, fits)
                             ? guard.masked(x, *domain, *conditions)
                             : guard.clamped(x, *domain);
    graph.nodes[id].operands.back() = safe;
  }
  if (graph.size() == std::ssize(needs)) return graph;
  return with_unique_names(with_producers_first(std::move(graph)));
}

}  // namespace tw
