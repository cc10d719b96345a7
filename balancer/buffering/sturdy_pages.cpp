#include "balancer/buffering/sturdy_pages.h"

#include <algorithm>
#include <utility>

#include "balancer/buffering/pipeline.h"
#include "balancer/buffering/spare_room.h"
#include "balancer/buffering/trial_edges.h"
#include "support/arithmetic.h"

namespace tw {
namespace {

/// What a page is likely to find ahead of it on the way to its slowest reader.
constexpr double kForeignBurstBytes = 8192;

/// By op: the time that one input takes to leave.
std::vector<double> sending_cycles(const Trial& trial, const TrialContext& context) {
  std::vector<double> slowest(trial.epoch.ops.size());
  std::vector<double> port(slowest.size());
  for (const Flow& flow : epoch_flows(trial.epoch, *context.target, *context.routes)) {
    const int op = flow.sender_index();
    if (op < 0 || flow.once || (op == flow.op_index && !flow.is_write())) continue;
    slowest[op] = std::max(slowest[op], flow.stream_cycles());
    const auto cores = static_cast<double>(flow.sender->op->blocking.grid.area());
    for (const Transfer& transfer : flow.transfers())
      port[op] += flow.bytes_of(transfer) / cores / context.target->noc.link.bytes_per_cycle;
  }
  for (std::size_t op = 0; op < port.size(); ++op) slowest[op] = std::max(slowest[op], port[op]);
  return slowest;
}

}  // namespace

Trial with_sturdy_pages(Trial trial, const TrialContext& context) {
  if (trial.epoch.input_count == 1) return trial;
  const std::vector<double> sending = sending_cycles(trial, context);
  const double wait = kForeignBurstBytes / context.target->noc.link.bytes_per_cycle;
  for (int index = 0; std::cmp_less(index, sending.size()); ++index) {
    const EpochOp& op = trial.epoch.ops[index];
    if (op.uses.size() < 2 || is_inserted(trial, index)) continue;
    const int t = op.op->blocking.t;
    const double slack = trial.estimate.period.real() - sending[index];
    for (const int slices : divisors(t)) {
      if (slices < t && wait * t / slices > slack) continue;
      if (slices <= page_slices(*op.op)) break;
      EpochPlan plan = trial.plan;
      config_of(plan, trial.emitted->provenance[index].node).buf_size_mb = 2 * slices;
      // A size that some reader's stack does not divide is illegal, and the next may do.
      Trial wider = try_plan(std::move(plan), context);
      if (!harmed_ops(trial, wider).empty()) continue;
      if (costs_no_more(wider, trial)) trial = std::move(wider);
      break;
    }
  }
  return trial;
}

}  // namespace tw
