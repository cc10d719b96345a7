#include "balancer/balance.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "balancer/rewrites/rewrites.h"
#include "balancer/ribbon/ribbon.h"
#include "balancer/search/segment_graph.h"
#include "balancer/search/settle.h"
#include "balancer/search/usual_overlays.h"
#include "ir/text/stage_text.h"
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

/// What the host's tensors take to cross DRAM and PCIe, if each is read only once. A constant is
/// read once for a microbatch, and a table only where it is looked up.
Cycles traffic_bound(const MappingProblem& problem) {
  const Dataflow& dataflow = problem.dataflow;
  double dram = 0;
  double inward = 0;
  double outward = 0;
  for (NodeId id = 0; std::cmp_less(id, dataflow.nodes.size()); ++id) {
    const Node& node = dataflow.nodes[id];
    const double tile = untilized_tile_bytes(node.format, kFullTile).real();
    const double times = node.is_constant() ? 1 : problem.microbatch;
    for (const int output : problem.readers[id].outputs) {
      const double bytes = tile * times * static_cast<double>(node.shape.tiles());
      outward += bytes;
      if (dataflow.outputs[output].memory == Memory::dram) dram += bytes;
    }
    if (node.host() == nullptr) continue;
    std::int64_t tiles = 0;
    for (const auto& [consumer, operand] : problem.readers[id].operands) {
      const Compute& op = problem.op(consumer);
      if (!role_of(op, operand).is_lookup())
        tiles = std::max(tiles, operand_shape(dataflow, op, operand).tiles());
    }
    const double bytes = tile * times * static_cast<double>(std::min(tiles, node.shape.tiles()));
    if (!node.is_constant()) inward += bytes;
    if (node.host()->memory == Memory::dram) dram += bytes;
  }
  const Target& target = problem.target;
  return {static_cast<std::int64_t>(
      std::max(dram / target.dram.bytes_per_cycle(),
               std::max(inward, outward) / target.host.bandwidth.bytes_per_cycle))};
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
      (found.back().cost > best.cost + (best.cost / workspaces[0].problem.tuning.rival_margin) ||
       found.back().schedule == best.schedule))
    found.pop_back();
  return found;
}

struct Variant {
  Balanced balanced;
  Cycles cost;
};

/// Nothing when its bound already shows that it cannot cost less than `to_beat`.
std::optional<Variant> balance_as_it_is(Dataflow dataflow, const Platform& target,
                                        const BalanceOptions& options,
                                        std::optional<Cycles> to_beat, const Monitor& monitor) {
  Balanced result{.dataflow = std::move(dataflow)};
  result.pins = resolve_overrides(options.overrides, result.dataflow);
  const MappingProblem problem(result.dataflow, target, options.microbatch, result.pins,
                               options.tuning);
  const std::vector<OpOrder> orders = op_orders(problem);
  monitor.progress(fmt::format("balancing {} ops on {}x{} cores", orders.front().size(),
                               target.grid.rows, target.grid.cols));

  const CandidateTable table(problem, options.threads, monitor);
  const Staircases staircases(problem, table);
  const SegmentGraph segments(problem, table, staircases, orders);
  const Cycles work = std::max(work_bound(problem, table, orders.front()), traffic_bound(problem));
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
  for (Settled& settled : found) {
    verify(settled.schedule, result.dataflow);
    result.schedules.push_back(std::move(settled.schedule));
  }
  return Variant{std::move(result), found.front().cost};
}

bool is_wanted(Rewrite::Purpose purpose, const BalanceOptions& options) {
  switch (purpose) {
    case Rewrite::Purpose::speed:
      return options.rewrites;
    case Rewrite::Purpose::split:
      return options.rewrites && options.policy == Policy::optimal;
    case Rewrite::Purpose::stages:
      return options.relays;
    case Rewrite::Purpose::legality:
      break;
  }
  return true;
}

struct Rewritten {
  Dataflow whole;
  std::optional<Dataflow> split;  ///< If some op can be.
};

Rewritten rewritten(Dataflow dataflow, const Platform& target, const BalanceOptions& options,
                    const Monitor& monitor) {
  RewriteContext context{target, options.microbatch, {}, options.tuning};
  for (const NodeId id : resolve_overrides(options.overrides, dataflow).named_ops())
    context.kept.insert(dataflow.nodes[id].name);
  Rewritten result{std::move(dataflow)};
  auto& [whole, split] = result;
  for (const Rewrite& rewrite : rewrites()) {
    if (!is_wanted(rewrite.purpose, options)) continue;
    const auto applied = [&](Dataflow before, std::string_view suffix) {
      Dataflow after = rewrite.apply(std::move(before), context);
      verify(after);
      monitor.stage(fmt::format("{}{}.yaml", rewrite.name, suffix), [&] { return to_text(after); });
      return after;
    };
    if (rewrite.purpose != Rewrite::Purpose::split) {
      whole = applied(std::move(whole), "");
      if (split) split = applied(std::move(*split), "-after-splits");
    } else if (Dataflow cut = applied(split.value_or(whole), "");
               split || cut.nodes.size() > whole.nodes.size()) {
      split = std::move(cut);
    }
  }
  return result;
}

}  // namespace

Balanced balance(Dataflow dataflow, const Platform& target, const BalanceOptions& options,
                 const Monitor& monitor) {
  auto [whole, split] = rewritten(std::move(dataflow), target, options, monitor);
  Variant best = *balance_as_it_is(std::move(whole), target, options, {}, monitor);
  if (!split) return std::move(best.balanced);

  const Cycles to_beat = best.cost - (best.cost / options.tuning.split_margin);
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
