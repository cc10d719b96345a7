#include "balancer/trial.h"

#include <utility>

#include "netlist/routing/unplaced_resources.h"
#include "netlist/rules/op_rules.h"

namespace tw {
namespace {

void add_faults(Trial& trial, int op_index, int operand, Problems problems) {
  for (Problem& problem : problems) trial.faults.push_back({op_index, operand, std::move(problem)});
}

bool packs(const Trial& trial, const TrialContext& context) {
  std::vector<Piece> pieces;
  pieces.reserve(trial.epoch.ops.size());
  for (std::size_t index = 0; index < trial.epoch.ops.size(); ++index) {
    Piece& piece = pieces.emplace_back(trial.epoch.ops[index].op->blocking.grid);
    const Provenance& origin = trial.emitted->provenance[index];
    if (context.pinned_spots == nullptr || origin.buffers) continue;
    if (const auto pin = context.pinned_spots->find(origin.node);
        pin != context.pinned_spots->end()) {
      piece.pinned = pin->second;
    }
  }
  return pack(pieces, context.target->grid).has_value();
}

}  // namespace

Trial try_plan(EpochPlan plan, const TrialContext& context) {
  const Target& target = *context.target;
  static const EarlierConfigs kNoEarlier;
  const auto emitted = std::make_shared<EmittedEpoch>(
      emit_epoch(*context.dataflow, plan, context.microbatch, target,
                 context.earlier != nullptr ? *context.earlier : kNoEarlier, context.readers));
  Trial trial{.plan = std::move(plan), .emitted = emitted};
  trial.epoch = std::move(resolve_epochs(emitted->netlist).front());
  trial.packs = packs(trial, context);

  const int count = static_cast<int>(trial.epoch.ops.size());
  for (int index = 0; index < count; ++index) {
    const EpochOp& op = trial.epoch.ops[index];
    add_faults(trial, index, -1, op_problems(op, target));
    for (int operand = 0; std::cmp_less(operand, op.sources.size()); ++operand) {
      add_faults(trial, index, operand, edge_problems(op, operand, target, *context.routes));
    }
    for (const Queue* sink : op.sinks)
      add_faults(trial, index, -1, sink_problems(op, *sink, *context.routes));
  }
  if (!trial.faults.empty()) return trial;

  trial.resources = measure_unplaced(trial.epoch, target, *context.routes);
  for (int index = 0; index < count; ++index) {
    if (context.larger_overlays) {
      emitted->netlist.graphs.front().ops[index].overlay_size =
          overlay_size_for(trial.resources[index], target);
    }
    add_faults(trial, index, -1,
               resource_problems(trial.epoch.ops[index], trial.resources[index], target));
  }
  if (trial.legal()) {
    trial.estimate =
        estimate_epoch(trial.epoch, target, Placement::ideal, *context.routes, emitted->sparse);
  }
  return trial;
}

}  // namespace tw
