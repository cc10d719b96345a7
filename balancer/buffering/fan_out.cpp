#include <algorithm>
#include <utility>

#include "balancer/buffering/buffer_epoch.h"
#include "balancer/buffering/trial_edges.h"
#include "cost/traffic/traffic.h"

namespace tw {
namespace {

struct Reader {
  EdgeKey edge;
  int streams = 0;  // On the producer's busiest core.
};

/// The readers of `producer` that could move behind a NOP, those with the most streams first.
std::vector<Reader> movable_readers(const Trial& trial, int producer, const TrialContext& context) {
  const EpochOp& op = trial.epoch().ops[producer];
  std::vector<Reader> readers;
  for (const Use use : op.uses) {
    const std::optional<EdgeKey> edge = original_edge(trial, *context.dataflow, use);
    if (!edge) continue;
    std::vector<int> streams(op.op->blocking.grid.area());
    const OperandTraffic& traffic = operand_traffic(trial.epoch().ops[use.op_index], use.operand,
                                                    *context.target, *context.routes);
    for (const Transfer& transfer : traffic.transfers) ++streams[transfer.from];
    readers.push_back({*edge, std::ranges::max(streams)});
  }
  std::ranges::stable_sort(readers, std::ranges::greater{}, &Reader::streams);
  return readers;
}

/// Fills one NOP after another until the producer is rid of `excess` streams. A NOP has its
/// producer's grid, so it costs one stream and can serve as many as the producer could.
void add_branches(EpochPlan& plan, std::vector<Reader> readers, int excess, int limit) {
  for (int branch = 0; excess > 0; ++branch) {
    std::vector<EdgeKey> moved;
    int streams = 0;
    std::erase_if(readers, [&](const Reader& reader) {
      if (streams > excess || streams + reader.streams > limit) return false;
      streams += reader.streams;
      moved.push_back(reader.edge);
      return true;
    });
    if (streams < 2) return;
    for (const EdgeKey edge : moved) plan.fan_out_branch[edge] = branch;
    excess -= streams - 1;
  }
}

}  // namespace

Trial with_fan_out_trees(Trial trial, const TrialContext& context) {
  const int limit = context.target->core.fork_streams;
  const auto excess = [&](const CoreUse& op) { return op.fork_streams - limit; };
  if (!trial.plan.fan_out_branch.empty() ||
      std::ranges::none_of(trial.resources, [&](const auto& op) { return excess(op) > 0; })) {
    return trial;
  }
  EpochPlan plan = trial.plan;
  for (int op = 0; std::cmp_less(op, trial.resources.size()); ++op) {
    if (excess(trial.resources[op]) <= 0 || is_inserted(trial, op)) continue;
    add_branches(plan, movable_readers(trial, op, context), excess(trial.resources[op]), limit);
  }
  if (plan.fan_out_branch.empty()) return trial;
  return try_plan(std::move(plan), context);
}

}  // namespace tw
