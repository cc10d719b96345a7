#include "balancer/balance.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "balancer/relays.h"
#include "balancer/rewrites/fusion.h"
#include "balancer/rewrites/legalize.h"
#include "balancer/rewrites/long_lookups.h"
#include "balancer/rewrites/long_splices.h"
#include "balancer/rewrites/split_columns.h"
#include "balancer/rewrites/split_sums.h"
#include "balancer/ribbon/ribbon.h"
#include "balancer/search/segment_graph.h"
#include "balancer/search/settle.h"
#include "balancer/search/usual_overlays.h"
#include "support/parallel.h"

namespace tw {
namespace {

Cycles work_bound(const MappingProblem& problem, const CandidateTable& table, const OpOrder& ops) {
  std::vector<std::int64_t> least;
  for (int index = 0; index < table.classes(); ++index) {
    const auto work = [](const Candidate& candidate) {
      return candidate.kernel.count * candidate.cores;
    };
    least.push_back(work(*std::ranges::min_element(table.of_class(index), {}, work)));
  }
  Cycles total;
  for (const NodeId id : ops) total += Cycles{least[table.class_of(id)]} * problem.inputs_of(id);
  return total / problem.cores();
}

Settled greedy(Workspace& workspace, const OpOrder& order, const Monitor& monitor) {
  return settle(workspace, ribbon_cuts(workspace, order, monitor), Rigour::keep, monitor);
}

/// Our schedule and, if it is better or nearly as good, the baseline's; the cheaper first. Both
/// searches are heuristic, so only running both makes sure that the result is never the worse.
std::vector<Settled> searched(std::span<Workspace> workspaces, const SegmentGraph& segments,
                              const OpOrder& order, const Monitor& monitor) {
  const std::vector<DraftEpoch> draft = best_cuts(workspaces, segments, monitor);
  std::vector<std::optional<Settled>> results(2);
  Problems problems;
  parallel_for(
      results.size(), static_cast<int>(workspaces.size()), [&](std::size_t index, int worker) {
        const Monitor watcher = worker == 0 ? monitor : Monitor{};
        try {
          results[index] = index == 0 ? settle(workspaces[worker], draft, Rigour::improve, watcher)
                                      : greedy(workspaces[worker], order, watcher);
        } catch (const Refusal& refusal) {
          if (index == 0) problems = refusal.problems();
        }
      });
  std::vector<Settled> found;
  for (std::optional<Settled>& result : results) {
    if (result) found.push_back(std::move(*result));
  }
  if (found.empty()) throw Refusal(std::move(problems));
  std::ranges::stable_sort(found, {}, &Settled::cost);
  const Settled& best = found.front();
  if (found.size() > 1 &&
      (found.back().cost > best.cost + (best.cost / 8) || found.back().schedule == best.schedule))
    found.pop_back();
  return found;
}

struct Variant {
  Balanced balanced;
  Cycles cost;
};

/// Nothing when its bound already shows that it cannot cost less than `to_beat`.
std::optional<Variant> balance_as_it_is(Dataflow dataflow, const Target& target,
                                        const BalanceOptions& options,
                                        std::optional<Cycles> to_beat, const Monitor& monitor) {
  Balanced result{.dataflow = with_untilizing_nops(
                      with_transposing_nops(std::move(dataflow), target.features))};
  if (options.relays) result.dataflow = with_relays(std::move(result.dataflow), target);
  verify(result.dataflow);
  result.pins = resolve_overrides(options.overrides, result.dataflow);
  const MappingProblem problem(result.dataflow, target, options.microbatch, result.pins);
  const std::vector<OpOrder> orders = op_orders(problem);
  monitor.progress(fmt::format("balancing {} ops on {}x{} cores", orders.front().size(),
                               target.grid.rows, target.grid.cols));

  const CandidateTable table(problem, options.threads, monitor);
  const Staircases staircases(problem, table);
  const SegmentGraph segments(problem, table, staircases, orders);
  const Cycles work = work_bound(problem, table, orders.front());
  result.bounds = {work, std::max(work, segments.bound())};
  if (to_beat && result.bounds.search >= *to_beat) return std::nullopt;
  result.alternatives = alternatives_of(problem, table);

  std::vector<Workspace> workspaces;
  for (int thread = 0; thread < thread_count(options.threads); ++thread)
    workspaces.emplace_back(problem, table, staircases);
  const auto search = [&] {
    return options.policy == Policy::ribbon
               ? std::vector{greedy(workspaces.front(), orders.front(), monitor)}
               : searched(workspaces, segments, orders.front(), monitor);
  };
  std::vector<Settled> found = with_usual_overlay_rivals(workspaces, search, monitor);
  for (Settled& settled : found) result.schedules.push_back(std::move(settled.schedule));
  return Variant{std::move(result), found.front().cost};
}

}  // namespace

Balanced balance(Dataflow dataflow, const Target& target, const BalanceOptions& options,
                 const Monitor& monitor) {
  std::set<std::string> kept;
  for (const NodeId id : resolve_overrides(options.overrides, dataflow).named_ops())
    kept.insert(dataflow.nodes[id].name);
  dataflow = with_long_splices_sliced(with_long_lookups_split(std::move(dataflow), target));
  std::optional<Dataflow> split;
  if (options.rewrites) {
    dataflow = with_transposing_nops(std::move(dataflow), target.features);
    if (options.microbatch > 1) dataflow = with_constants_hoisted(std::move(dataflow));
    const auto fused = [&](Dataflow ops) {
      return with_chains_fused(with_epilogues_absorbed(std::move(ops), target, kept), target, kept);
    };
    const bool splits = options.policy == Policy::optimal;
    if (splits) split = with_sums_split(dataflow, target, options.microbatch, kept);
    if (split) split = fused(std::move(*split));
    dataflow = fused(std::move(dataflow));
    if (splits) {
      std::optional<Dataflow> by_columns =
          with_columns_split(split ? *split : dataflow, target, options.microbatch, kept);
      if (by_columns) split = std::move(by_columns);
    }
  }
  Variant best = *balance_as_it_is(std::move(dataflow), target, options, {}, monitor);
  if (!split) return std::move(best.balanced);

  // Splitting makes a netlist harder to read, so it has to win clearly.
  const Cycles to_beat = best.cost - (best.cost / 25);
  try {
    std::optional<Variant> other =
        balance_as_it_is(std::move(*split), target, options, to_beat, monitor);
    if (other && other->cost < to_beat) best = std::move(*other);
  } catch (const Refusal&) {
    monitor.progress("the split matmuls do not fit, so they stay whole");
  }
  return std::move(best.balanced);
}

}  // namespace tw
