#include "balancer/buffering/sturdy_pages.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "balancer/buffering/spare_room.h"
#include "balancer/buffering/trial_edges.h"
#include "cost/kernel_buffers.h"
#include "cost/traffic/edge.h"
#include "support/arithmetic.h"

namespace tw {
namespace {

/// What a page is likely to find ahead of it on the way to its slowest reader.
constexpr double kForeignBurstBytes = 8192;

/// By op: the time that one input takes to leave.
std::vector<double> sending_cycles(const Trial& trial, const TrialContext& context) {
  std::vector<double> slowest(trial.epoch().ops.size());
  std::vector<double> port(slowest.size());
  for (const Flow& flow : epoch_flows(trial.epoch(), *context.target, *context.routes)) {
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

/// The fewest slices in a page with which `op` keeps its pace, when it can afford `waits` for each
/// input. A page beyond what a stream has under way lets quick readers crowd out the slow one.
int slices_wanted(const EpochOp& op, double waits) {
  const Bytes slice = output_tile_bytes(*op.op) * op.op->blocking.block().area();
  const double under_way = kInputFloor.real() / slice.real();
  if (op.uses.empty()) return static_cast<int>(under_way / 2);
  if (op.uses.size() + op.sinks.size() == 1) return 1;
  return static_cast<int>(std::min(std::ceil(op.op->blocking.t / std::max(1.0, waits)), under_way));
}

/// Gives one op the first size of page from `wanted` up that is legal, or if that costs too much,
/// the largest below it that does not.
void widen(Trial& trial, int index, int wanted, const TrialContext& context) {
  const Op& op = *trial.epoch().ops[index].op;
  const int present = buffered_slices(op);
  if (wanted <= present) return;
  std::vector<int> sizes = divisors(op.blocking.t);
  std::erase_if(sizes, [&](int slices) { return slices <= present; });
  const auto enough = std::ranges::lower_bound(sizes, wanted);
  std::reverse(sizes.begin(), enough);
  std::ranges::rotate(sizes, enough);
  int too_costly = op.blocking.t + 1;
  for (const int slices : sizes) {
    if (slices >= too_costly) continue;
    EpochPlan plan = trial.plan;
    config_of(plan, trial.built->provenance[index].node).buf_size_mb = 2 * slices;
    // A size that some reader's stack does not divide is illegal, and the next may do.
    Trial wider = try_plan(std::move(plan), context);
    if (!harmed_ops(trial, wider).empty()) continue;
    if (costs_no_more(wider, trial)) {
      trial = std::move(wider);
      return;
    }
    too_costly = slices;
  }
}

}  // namespace

Trial with_sturdy_pages(Trial trial, const TrialContext& context) {
  if (trial.epoch().input_count == 1) return trial;
  const std::vector<double> sending = sending_cycles(trial, context);
  const double wait = kForeignBurstBytes / context.target->noc.link.bytes_per_cycle;
  for (int index = 0; std::cmp_less(index, sending.size()); ++index) {
    if (is_inserted(trial, index)) continue;
    const double waits = (trial.estimate.period.real() - sending[index]) / wait;
    widen(trial, index, slices_wanted(trial.epoch().ops[index], waits), context);
  }
  return trial;
}

}  // namespace tw
