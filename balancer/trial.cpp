#include "balancer/trial.h"

#include <utility>

#include "cost/traffic/edge_rules.h"
#include "netlist/rules/op_rules.h"

namespace tw {
namespace {

void add_faults(Trial& trial, int op_index, int operand, Problems problems) {
  for (Problem& problem : problems) trial.faults.push_back({op_index, operand, std::move(problem)});
}

bool packs(const Trial& trial, const TrialContext& context) {
  std::vector<Piece> pieces;
  pieces.reserve(trial.epoch().ops.size());
  for (std::size_t index = 0; index < trial.epoch().ops.size(); ++index) {
    Piece& piece = pieces.emplace_back(trial.epoch().ops[index].op->blocking.grid);
    const Provenance& origin = trial.built->provenance[index];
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
  const Platform& target = *context.target;
  Trial trial{.built = build_epoch(plan, context)};
  ensure(trial.built != nullptr, "a planned sparse matmul has no encoding");
  trial.plan = std::move(plan);
  trial.packs = packs(trial, context);

  const int count = static_cast<int>(trial.epoch().ops.size());
  for (int index = 0; index < count; ++index) {
    const EpochOp& op = trial.epoch().ops[index];
    add_faults(trial, index, -1, op_problems(op, target));
    if (const auto buffer = output_buffer_problem(*op.op)) add_faults(trial, index, -1, {*buffer});
    for (int operand = 0; std::cmp_less(operand, op.sources.size()); ++operand) {
      add_faults(trial, index, operand,
                 edge_problems(op, operand, *target.runtime, *context.routes));
    }
    for (const Queue* sink : op.sinks)
      add_faults(trial, index, -1, sink_problems(op, *sink, *context.routes));
  }
  if (!trial.faults.empty()) return trial;

  trial.resources =
      target.runtime->measure(trial.epoch(), target, *context.routes,
                              {.turns = true, .larger_programs = context.larger_overlays});
  for (int index = 0; index < count; ++index) {
    const CoreUse& use = trial.resources[index];
    if (auto overflow = l1_problem(*trial.epoch().ops[index].op, use.l1, target))
      trial.faults.push_back(
          {.op_index = index, .problem = std::move(*overflow), .overflows_l1 = true});
    add_faults(trial, index, -1, use.problems);
  }
  if (trial.legal()) {
    trial.estimate = estimate_epoch(trial.epoch(), target, Placement::ideal, *context.routes);
  }
  return trial;
}

}  // namespace tw
