#include "balancer/buffering/prefetch.h"

#include <algorithm>
#include <utility>

#include "balancer/buffering/size_trial.h"
#include "balancer/buffering/trial_edges.h"
#include "netlist/mapping/configure.h"
#include "netlist/routing/operand_scan.h"

namespace tw {
namespace {

/// The tiles by which an operand's buffer falls short of one input.
std::int64_t missing_tiles(const EpochOp& op, int operand) {
  if (op.op->operands[operand].kernel_broadcast > 0 || reads_flat_rows(*op.op, operand) ||
      op.op->kind == OpKind::embedding || (op.op->is_sparse() && operand != 1) ||
      delivery_of(op, operand) == Delivery::held_whole) {
    return 0;
  }
  std::int64_t tiles = operand_scan(op, operand).blocking.tiles_per_cell();
  // The backend would load a prologue that fits its buffer in another way.
  if (op.sources[operand].prologue) tiles -= input_granule(op, operand);
  return std::max<std::int64_t>(0, tiles - input_buffer_tiles(op, operand));
}

/// Shares `spare` among the operands of one op, in proportion to what each lacks.
void grow_buffers(const EpochOp& op, const Compute& compute, Bytes spare, OpConfig& config) {
  Bytes wanted;
  for (int operand = 0; std::cmp_less(operand, op.sources.size()); ++operand) {
    wanted += input_tile_bytes(op, operand) * missing_tiles(op, operand);
  }
  if (wanted == Bytes{}) return;
  for (int index = 0; std::cmp_less(index, config.operands.size()); ++index) {
    const int operand = netlist_operand(compute, index);
    const std::int64_t granule = input_granule(op, operand);
    const std::int64_t share =
        missing_tiles(op, operand) * std::min(spare, wanted).count / wanted.count;
    if (share < granule) continue;
    config.operands[index].buffer_tiles =
        static_cast<int>(input_buffer_tiles(op, operand) + (share / granule * granule));
  }
}

}  // namespace

Trial with_prefetch(Trial trial, const TrialContext& context) {
  // A larger buffer can enlarge a pipe or a stream program too. An op that then breaks a rule gets
  // half as much, and then nothing.
  constexpr int kAttempts = 3;
  std::vector<Bytes> spare = spare_l1(trial, *context.target);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    EpochPlan plan = trial.plan;
    for (int index = 0; std::cmp_less(index, spare.size()); ++index) {
      if (is_inserted(trial, index)) continue;
      const NodeId node = trial.emitted->provenance[index].node;
      grow_buffers(trial.epoch.ops[index], *context.dataflow->nodes[node].compute(), spare[index],
                   config_of(plan, node));
    }
    if (plan == trial.plan) break;
    Trial grown = try_plan(std::move(plan), context);
    grown.stalls = trial.stalls;
    // With few inputs, fetching ahead can hold up the tiles that are needed first.
    if (grown.legal()) return grown.cost() <= trial.cost() + trial.cost() / 100 ? grown : trial;
    for (const Trial::Fault& fault : grown.faults) {
      spare[fault.op_index] = attempt == 0 ? spare[fault.op_index] / 2 : Bytes{};
    }
  }
  return trial;
}

}  // namespace tw
