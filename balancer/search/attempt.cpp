#include "balancer/search/attempt.h"

#include <algorithm>
#include <utility>

#include "balancer/buffering/buffer_epoch.h"
#include "balancer/buffering/instructions.h"
#include "balancer/buffering/prefetch.h"
#include "balancer/buffering/trial_edges.h"
#include "balancer/search/forecast.h"
#include "netlist/epochs.h"
#include "placer/place.h"

namespace tw {
namespace {

/// The slices that the forecast gives each op's window. A first pass finds the period that windows
/// cannot shorten, and a second the smallest that keep to it.
std::vector<OpForecast> forecast_windows(Workspace& workspace, Segment segment,
                                         const Choice& choice) {
  const SegmentWiring wiring(workspace.problem, segment);
  Forecaster forecaster(workspace.problem, workspace.table, workspace.links, segment, wiring);
  std::vector<OpForecast> ops(segment.size());
  double period = 0;
  for (std::size_t position = 0; position < segment.size(); ++position)
    period = std::max(period, workspace.table.of(segment[position])[choice[position]].pace.real());
  for (int pass = 0; pass < 2; ++pass) {
    EpochForecast totals{.period = period};
    for (int position = 0; std::cmp_less(position, segment.size()); ++position)
      forecaster.extend(ops, totals, position, choice[position], workspace.problem.cores());
    if (totals.period <= std::exchange(period, totals.period)) break;
  }
  return ops;
}

/// The configs of `choice`, with each producer holding what its readers' stacks need. Where it
/// cannot, the edge goes through a queue.
EpochPlan plan_for(Workspace& workspace, Segment segment, const Choice& choice) {
  const MappingProblem& problem = workspace.problem;
  const std::vector<OpForecast> windows = forecast_windows(workspace, segment, choice);
  // What a stack's larger output buffer must leave for pipes.
  const Bytes room = problem.target.core.l1_usable * 9 / 10;
  EpochPlan plan;
  plan.ops.reserve(segment.size());
  for (std::size_t position = 0; position < segment.size(); ++position) {
    const NodeId id = segment[position];
    plan.ops.push_back({id, workspace.table.of(id)[choice[position]].config});
    plan.ops.back().config.buf_size_mb = 2 * windows[position].held_slices;
    const std::vector<Edge>& operands = problem.op(id).operands;
    for (int operand = 0; std::cmp_less(operand, operands.size()); ++operand) {
      const EdgeKey edge{operands[operand].from, id, operand};
      const int from = position_in(segment.first(position), edge.producer);
      if (from < 0) continue;
      plan.ops.back().config.operands[operand] = {};
      const Candidate& maker = workspace.table.of(edge.producer)[choice[from]];
      int& buf_size_mb = plan.ops[from].config.buf_size_mb;
      const int slices =
          workspace.links.between(edge, choice[from], choice[position], buf_size_mb / 2)
              .held_slices;
      const Bytes more = tile_bytes(problem.dataflow.nodes[edge.producer].format) *
                         maker.blocking.block().area() * 2 * (slices - 1);
      if (slices == buf_size_mb / 2 || (slices > 1 && maker.l1 + more <= room)) {
        buf_size_mb = 2 * slices;
      } else {
        merge_buffer(plan.buffers, edge,
                     {BufferKind::queue, problem.inputs_of(id), 0, BufferReason::reblock});
      }
    }
  }
  add_buffers_within(plan, problem.pins.buffers, problem.inputs_of(segment.front()));
  return plan;
}

/// Sends through queues the edges inside the epoch that the routing rules reject.
bool reroute_broken_edges(const Trial& trial, const MappingProblem& problem, EpochPlan& plan) {
  bool changed = false;
  for (const Trial::Fault& fault : trial.faults) {
    const Provenance& origin = trial.built->provenance[fault.op_index];
    if (fault.operand < 0 || origin.buffers ||
        trial.epoch().ops[fault.op_index].sources[fault.operand].op == nullptr)
      continue;
    merge_buffer(plan.buffers,
                 original_edge(trial, problem.dataflow, {fault.op_index, fault.operand}).value(),
                 {BufferKind::queue, problem.inputs_of(origin.node), 0, BufferReason::reblock});
    changed = true;
  }
  return changed;
}

/// What placing the epoch on its own adds to its cost.
Cycles congestion_of(const Trial& trial, const TrialContext& context, Workspace& workspace) {
  const MappingProblem& problem = workspace.problem;
  // This only has to show what cannot be avoided. The final placement goes on for headroom.
  PlaceOptions options{.work = 500'000, .link_share = 0.4, .addresses = false};
  for (const auto& [id, spot] : problem.spots) {
    const bool inside =
        std::ranges::find(trial.plan.ops, id, &ScheduledOp::node) != trial.plan.ops.end();
    if (inside) options.pinned[problem.dataflow.nodes[id].name] = spot;
  }
  const Netlist unplaced = emit_epochs({&trial.plan, 1}, context);
  const Netlist netlist = with_layout(unplaced, place(unplaced, problem.target, options));
  const std::vector<Epoch> epochs = resolve_epochs(netlist);
  const EpochEstimate placed =
      estimate_epoch(epochs.front(), problem.target, Placement::as_written, workspace.routes);
  return std::max(Cycles{}, placed.total() + placed.margin - trial.cost());
}

Attempt failure(const Trial& trial, Segment segment) {
  Attempt failed;
  for (const Trial::Fault& fault : trial.faults) {
    const int position = position_in(segment, trial.built->provenance[fault.op_index].node);
    if (std::ranges::find(failed.culprits, position) == failed.culprits.end())
      failed.culprits.push_back(position);
  }
  if (trial.faults.empty()) return failed;
  failed.complaint = trial.faults.front().problem;
  failed.overflows_l1 = trial.faults.front().overflows_l1;
  return failed;
}

}  // namespace

Attempt attempt(Workspace& workspace, Segment segment, const Choice& choice,
                const AttemptSettings& settings) {
  const std::optional<Cycles> to_beat = settings.to_beat;
  const TrialContext context = workspace.context(settings.earlier);
  Trial trial = try_plan(plan_for(workspace, segment, choice), context);
  if (!trial.faults.empty()) {
    EpochPlan rerouted = trial.plan;
    if (reroute_broken_edges(trial, workspace.problem, rerouted))
      trial = try_plan(std::move(rerouted), context);
  }
  trial = with_fan_out_trees(std::move(trial), context);
  if (!trial.legal()) return failure(trial, segment);
  trial = with_weights_fetched_meanwhile(std::move(trial), context);

  Attempt result;
  if (const int op = trial.estimate.limiter.op_index; op >= 0)
    result.limiter = position_in(segment, trial.built->provenance[op].node);
  if (to_beat && trial.cost() >= *to_beat) return result;
  std::optional<Trial> buffered = buffer_epoch(std::move(trial), context, &workspace.problem.pins);
  if (!buffered) {
    result.complaint = {.rule = "no-buffering", .message = "its fork-joins cannot be buffered"};
    return result;
  }
  if (to_beat && buffered->cost() >= *to_beat) return result;
  const Cycles congestion =
      settings.placed ? congestion_of(*buffered, context, workspace) : Cycles{};
  result.realized = {choice, std::move(buffered->plan), buffered->cost() + congestion,
                     buffered->estimate.period, congestion};
  return result;
}

bool packs(const Workspace& workspace, Segment segment, const Choice& choice,
           std::span<const Extent> extra) {
  std::vector<Piece> pieces;
  pieces.reserve(choice.size() + extra.size());
  for (std::size_t position = 0; position < choice.size(); ++position) {
    const auto pin = workspace.problem.spots.find(segment[position]);
    pieces.push_back(
        {workspace.table.of(segment[position])[choice[position]].config.grid,
         pin != workspace.problem.spots.end() ? std::optional(pin->second) : std::nullopt});
  }
  for (const Extent grid : extra) pieces.push_back({grid});
  return pack(pieces, workspace.problem.target.grid).has_value();
}

}  // namespace tw
