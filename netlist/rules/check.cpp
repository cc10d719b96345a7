#include "netlist/rules/check.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "netlist/epoch.h"
#include "netlist/limits.h"
#include "netlist/rules/agreement_rules.h"
#include "netlist/rules/catalogue.h"
#include "netlist/rules/netlist_rules.h"
#include "netlist/rules/op_rules.h"

namespace tw {
namespace {

bool does_harm(std::span<const Problem> problems, Harm worst_tolerated) {
  return std::ranges::any_of(
      problems, [&](const Problem& problem) { return harm_of(problem.rule) < worst_tolerated; });
}

bool breaks(std::span<const Problem> problems, std::string_view rule) {
  return std::ranges::find(problems, rule, &Problem::rule) != problems.end();
}

/// Runs the groups of rules, each only on parts that are sound enough for it.
class Checker {
 public:
  Checker(const Netlist& netlist, const Target& target, const Monitor& monitor)
      : names_(netlist), context_{netlist, names_, target}, monitor_(monitor) {}

  Problems run() && {
    check_queues(context_, problems_);
    if (!breaks(problems_, "size-not-positive")) check_memory(context_, problems_);
    check_graphs(context_, problems_);
    check_ops();
    const bool edges_have_ends =
        !breaks(problems_, "size-not-positive") && !breaks(problems_, "duplicate-name");
    for (const Epoch& epoch : resolve()) {
      monitor_.poll();
      if (edges_have_ends) check_edges(epoch);
    }
    check_programs(context_, problems_);
    return std::move(problems_);
  }

 private:
  void add(Problems found) { std::ranges::move(found, std::back_inserter(problems_)); }

  void check_ops() {
    const std::map<int, FusedOp>& definitions = context_.netlist.fused_ops;
    for (const OpGraph& graph : context_.netlist.graphs) {
      for (const Op& op : graph.ops) {
        monitor_.poll();
        const auto definition = definitions.find(op.attributes.fused_op_id.value_or(-1));
        const FusedOp* fused = definition == definitions.end() ? nullptr : &definition->second;
        Problems found = op_problems({.op = &op, .fused = fused, .graph = &graph}, context_.target);
        if (does_harm(found, Harm::timing)) meaningless_.insert(&op);
        if (problems_.size() <= kMaxProblems || meaningless_.contains(&op)) add(std::move(found));
      }
    }
  }

  std::vector<Epoch> resolve() {
    try {
      return resolve_epochs(context_.netlist, context_.target.features.ethernet);
    } catch (const Refusal& refusal) {
      add(refusal.problems());
      return {};
    }
  }

  void check_edges(const Epoch& epoch) {
    for (const EpochOp& op : epoch.ops) {
      if (!meaningless_.contains(op.op)) add(agreement_problems(op));
    }
  }

  const NameIndex names_;
  const RuleContext context_;
  const Monitor& monitor_;
  std::unordered_set<const Op*> meaningless_;
  Problems problems_;
};

}  // namespace

Problems check(const Netlist& netlist, const Target& target, const Monitor& monitor) {
  Problems problems = Checker(netlist, target, monitor).run();
  std::ranges::stable_sort(problems, {}, &Problem::line);
  return problems;
}

}  // namespace tw
