#include "balancer/balance.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "balancer/rewrites/fusion.h"
#include "balancer/rewrites/legalize.h"
#include "balancer/ribbon/ribbon.h"
#include "balancer/search/segment_graph.h"
#include "balancer/search/settle.h"
#include "support/parallel.h"

namespace tw {
namespace {

Dataflow rewritten(Dataflow dataflow, const Target& target, const BalanceOptions& options) {
  std::set<std::string> kept;
  for (const NodeId id : resolve_overrides(options.overrides, dataflow).named_ops())
    kept.insert(dataflow.nodes[id].name);
  dataflow = with_transposing_nops(std::move(dataflow), target.features);
  if (options.rewrites) {
    if (options.microbatch > 1) dataflow = with_constants_hoisted(std::move(dataflow));
    dataflow =
        with_chains_fused(with_epilogues_absorbed(std::move(dataflow), target, kept), target, kept);
  }
  dataflow = with_untilizing_nops(std::move(dataflow));
  verify(dataflow);
  return dataflow;
}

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

}  // namespace

Balanced balance(Dataflow dataflow, const Target& target, const BalanceOptions& options,
                 const Monitor& monitor) {
  Balanced result{.dataflow = rewritten(std::move(dataflow), target, options)};
  result.pins = resolve_overrides(options.overrides, result.dataflow);
  const MappingProblem problem(result.dataflow, target, options.microbatch, result.pins);
  const std::vector<OpOrder> orders = op_orders(problem);
  monitor.progress(fmt::format("balancing {} ops on {}x{} cores", orders.front().size(),
                               target.grid.rows, target.grid.cols));

  const CandidateTable table(problem, options.threads, monitor);
  const Staircases staircases(problem, table);
  const SegmentGraph segments(problem, table, staircases, orders);
  std::vector<Workspace> workspaces;
  for (int thread = 0; thread < thread_count(options.threads); ++thread)
    workspaces.emplace_back(problem, table, staircases);
  result.bounds = {work_bound(problem, table, orders.front()), segments.bound()};
  result.bounds.search = std::max(result.bounds.search, result.bounds.work);
  result.alternatives = alternatives_of(problem, table);

  const auto greedy = [&](Workspace& workspace, const Monitor& watcher) {
    return settle(workspace, ribbon_cuts(workspace, orders.front(), watcher), false, watcher);
  };
  if (options.policy == Policy::ribbon) {
    result.schedules.push_back(greedy(workspaces.front(), monitor).schedule);
    return result;
  }

  // The baseline runs too: both searches are heuristic, and ours must never be the worse.
  const std::vector<DraftEpoch> draft = best_cuts(workspaces, segments, monitor);
  std::vector<std::optional<Settled>> found(2);
  Problems problems;
  parallel_for(found.size(), options.threads, [&](std::size_t index, int worker) {
    const Monitor watcher = worker == 0 ? monitor : Monitor{};
    try {
      found[index] = index == 0 ? settle(workspaces[worker], draft, true, watcher)
                                : greedy(workspaces[worker], watcher);
    } catch (const Refusal& refusal) {
      if (index == 0) problems = refusal.problems();
    }
  });
  std::erase_if(found, [](const std::optional<Settled>& settled) { return !settled; });
  if (found.empty()) throw Refusal(std::move(problems));
  std::ranges::stable_sort(found, {},
                           [](const std::optional<Settled>& settled) { return settled->cost; });
  for (std::optional<Settled>& settled : found) {
    const bool close = settled->cost <= found.front()->cost + (found.front()->cost / 8);
    if (close && std::ranges::find(result.schedules, settled->schedule) == result.schedules.end()) {
      result.schedules.push_back(std::move(settled->schedule));
    }
  }
  return result;
}

}  // namespace tw
