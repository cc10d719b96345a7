#include "netlist/rules/check.h"

#include <algorithm>
#include <iterator>
#include <span>
#include <unordered_set>
#include <utility>

#include "ir/limits.h"
#include "netlist/epochs.h"
#include "netlist/rules/agreement_rules.h"
#include "netlist/rules/catalogue.h"
#include "netlist/rules/netlist_rules.h"
#include "netlist/rules/op_rules.h"
#include "netlist/rules/routing_rules.h"

namespace tw {
namespace {

bool is_positive(const Blocking& blocking) {
  return std::min({blocking.t, blocking.grid.rows, blocking.grid.cols, blocking.mblock.rows,
                   blocking.mblock.cols, blocking.ublock.rows, blocking.ublock.cols}) > 0;
}

/// Runs the groups of rules, each only on parts that are sound enough for it.
class Checker {
 public:
  Checker(const Netlist& netlist, const Platform& target, const Monitor& monitor)
      : names_(netlist), context_{netlist, names_, target}, monitor_(monitor) {}

  Problems run() && {
    check_queues(context_, problems_);
    const auto has_size = [](const Queue& queue) {
      return queue.entries > 0 && is_positive(queue.blocking);
    };
    if (std::ranges::all_of(context_.netlist.queues, has_size)) {
      check_memory(context_, problems_);
    }
    check_graphs(context_, problems_);
    check_ops();
    RouteCache routes;
    for (const Epoch& epoch : resolve()) {
      if (check_edges(epoch)) add(routing_problems(epoch, context_.target, routes));
    }
    check_programs(context_, problems_);
    return std::move(problems_);
  }

 private:
  void add(Problems found) { std::ranges::move(found, std::back_inserter(problems_)); }

  void check_ops() {
    for (const OpGraph& graph : context_.netlist.graphs) {
      for (const Op& op : graph.ops) {
        monitor_.poll();
        const FusedOp* fused = context_.netlist.definition_of(op);
        Problems found = op_problems({.op = &op, .fused = fused, .graph = &graph}, context_.target);
        if (spoils_values(found)) meaningless_.insert(&op);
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

  [[nodiscard]] bool has_sound_ends(const EpochOp& op) const {
    return !meaningless_.contains(op.op) &&
           std::ranges::all_of(op.sources, is_positive, &Source::blocking) &&
           std::ranges::all_of(op.sinks, is_positive, &Queue::blocking);
  }

  [[nodiscard]] bool fits_a_chip(const EpochOp& op) const {
    return context_.has_device(op.graph->device) && op.graph->input_count > 0 &&
           op.op->blocking.grid.area() <= context_.target.grid.area();
  }

  /// False when the epoch's tiles cannot be followed from core to core.
  bool check_edges(const Epoch& epoch) {
    bool routable = true;
    for (const EpochOp& op : epoch.ops) {
      monitor_.poll();
      if (!has_sound_ends(op)) {
        routable = false;
        continue;
      }
      Problems found = agreement_problems(op);
      routable &= !spoils_values(found) && fits_a_chip(op);
      add(std::move(found));
    }
    return routable;
  }

  const NameIndex names_;
  const RuleContext context_;
  const Monitor& monitor_;
  std::unordered_set<const Op*> meaningless_;
  Problems problems_;
};

}  // namespace

Problems check(const Netlist& netlist, const Platform& target, const Monitor& monitor) {
  Problems problems = Checker(netlist, target, monitor).run();
  std::ranges::stable_sort(problems, {}, &Problem::line);
  return problems;
}

}  // namespace tw
