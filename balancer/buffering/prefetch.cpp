#include "balancer/buffering/prefetch.h"

#include <algorithm>
#include <utility>

#include "balancer/buffering/size_trial.h"
#include "balancer/buffering/spare_room.h"
#include "balancer/buffering/trial_edges.h"
#include "ir/mapping/configure.h"

namespace tw {
namespace {

/// A wait for a contended link or channel seldom lasts longer than this many periods.
constexpr std::int64_t kMostInputs = 3;
constexpr std::int64_t kInputsForOneFetched = 32;

/// The tiles of one input that an operand's buffer could fetch ahead.
std::int64_t tiles_to_fetch(const EpochOp& op, int operand) {
  if (op.op->operands[operand].kernel_broadcast > 0 ||
      op.op->kind.role(operand).form != OperandRole::Form::tiles ||
      delivery_of(op, operand) == Delivery::held_whole) {
    return 0;
  }
  return operand_scan(op, operand).blocking.tiles_per_cell();
}

/// The tiles that an operand's buffer needs to hold `inputs` inputs.
std::int64_t tiles_for(const EpochOp& op, int operand, std::int64_t inputs) {
  // The backend would load a prologue that fits its buffer in another way.
  if (op.sources[operand].prologue) return tiles_to_fetch(op, operand) - input_granule(op, operand);
  // What a reader of memory fetches ahead holds up the first inputs, which only many make up for.
  if (op.sources[operand].op == nullptr)
    inputs = std::clamp<std::int64_t>(input_count_of(op) / kInputsForOneFetched, 1, inputs);
  return tiles_to_fetch(op, operand) * inputs;
}

/// Shares `spare` among the operands of one op, in proportion to what each lacks of one input, then
/// of two, and so on. What a fork-join keeps in a buffer counts as its first input.
void grow_buffers(const EpochOp& op, const Compute& compute, Bytes spare, OpConfig& config) {
  const auto count = static_cast<int>(config.operands.size());
  for (std::int64_t inputs = 1; inputs <= std::min(kMostInputs, input_count_of(op)); ++inputs) {
    const auto held = [&](int index) {
      return std::max<std::int64_t>(config.operands[index].buffer_tiles,
                                    input_buffer_tiles(op, compute.netlist_operand(index)));
    };
    const auto missing = [&](int index) {
      const int operand = compute.netlist_operand(index);
      const std::int64_t lead = std::max<std::int64_t>(
          0, op.op->operands[operand].buffer_tiles - tiles_for(op, operand, 1));
      return std::max<std::int64_t>(0, lead + tiles_for(op, operand, inputs) - held(index));
    };
    Bytes wanted;
    for (int index = 0; index < count; ++index)
      wanted += input_tile_bytes(op, compute.netlist_operand(index)) * missing(index);
    for (int index = 0; wanted > Bytes{} && index < count; ++index) {
      const std::int64_t granule = input_granule(op, compute.netlist_operand(index));
      const std::int64_t share = missing(index) * std::min(spare, wanted).count / wanted.count;
      if (share < granule) continue;
      config.operands[index].buffer_tiles =
          static_cast<int>(held(index) + (share / granule * granule));
    }
    spare -= wanted;
    if (spare <= Bytes{}) return;
  }
}

}  // namespace

Trial with_weights_fetched_meanwhile(Trial trial, const TrialContext& context) {
  constexpr int kNegligible = 100;
  constexpr int kFewTiles = 4;
  if (trial.epoch().input_count > 1 || trial.estimate.prologue < trial.cost() / kNegligible)
    return trial;
  EpochPlan plan = trial.plan;
  for (int index = 0; std::cmp_less(index, trial.epoch().ops.size()); ++index) {
    if (is_inserted(trial, index)) continue;
    const EpochOp& op = trial.epoch().ops[index];
    const NodeId node = trial.built->provenance[index].node;
    const Compute& compute = *context.dataflow->nodes[node].compute();
    std::vector<OperandConfig>& operands = config_of(plan, node).operands;
    for (int place = 0; std::cmp_less(place, operands.size()); ++place) {
      const int operand = compute.netlist_operand(place);
      const std::int64_t tiles =
          context.dataflow->nodes[compute.operands[place].from].shape.tiles();
      const Extent grid = op.op->blocking.grid;
      const bool is_read_once = operand_scan(op, operand).blocking.shape().tiles() == tiles &&
                                op.op->kind.role(operand).form == OperandRole::Form::tiles;
      if (!operands[place].resident) continue;
      if (!is_read_once || operands[place].kernel_broadcast > 0 || tiles == 1) {
        // Even one tile in the prologue makes the whole epoch wait for DRAM.
        operands[place].resident = tiles > kFewTiles;
        continue;
      }
      // It takes the room that the resident weights had.
      const std::int64_t granule = input_granule(op, operand);
      operands[place] = {.buffer_tiles = static_cast<int>(tiles / grid.area() / granule * granule)};
    }
  }
  if (plan == trial.plan) return trial;
  Trial fetching = try_plan(std::move(plan), context);
  return fetching.legal() && fetching.cost() < trial.cost() ? fetching : trial;
}

Trial with_prefetch(Trial trial, const TrialContext& context) {
  // A larger buffer can enlarge a pipe or a stream program too. An op that is harmed gets half as
  // much, then nothing, and at last its readers get nothing.
  constexpr int kAttempts = 4;
  std::vector<Bytes> spare = spare_l1(trial, *context.target);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    EpochPlan plan = trial.plan;
    for (int index = 0; std::cmp_less(index, spare.size()); ++index) {
      if (is_inserted(trial, index)) continue;
      const NodeId node = trial.built->provenance[index].node;
      grow_buffers(trial.epoch().ops[index], *context.dataflow->nodes[node].compute(), spare[index],
                   config_of(plan, node));
    }
    if (plan == trial.plan) break;
    Trial grown = try_plan(std::move(plan), context);
    grown.stalls = trial.stalls;
    const std::vector<int> harmed = harmed_ops(trial, grown);
    // With few inputs, fetching ahead can hold up the tiles that are needed first.
    if (harmed.empty()) return costs_no_more(grown, trial) ? grown : trial;
    for (const int op : harmed) {
      spare[op] = attempt == 0 ? spare[op] / 2 : Bytes{};
      if (attempt < 2) continue;
      for (const Use use : trial.epoch().ops[op].uses) spare[use.op_index] = {};
    }
  }
  return trial;
}

}  // namespace tw
