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
#include "support/hash.h"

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

Cycles added_by_placing(const Epoch& epoch, Cycles unplaced_cost, Workspace& workspace) {
  const Target& target = workspace.problem.target;
  const auto cost_of = [](const EpochEstimate& estimate) {
    return estimate.total() + estimate.margin;
  };
  if (epoch.input_count < kManyInputs)
    return cost_of(estimate_epoch(epoch, target, Placement::as_written, workspace.routes)) -
           unplaced_cost;
  const std::vector<Flow> flows = epoch_flows(epoch, target, workspace.routes);
  return cost_of(estimate_pace(epoch, flows, target, Placement::as_written, workspace.routes)) -
         cost_of(estimate_pace(epoch, flows, target, Placement::ideal, workspace.routes));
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

Realized with_congestion(Workspace& workspace, Realized unplaced, const EarlierConfigs* earlier) {
  const MappingProblem& problem = workspace.problem;
  // This only has to show what cannot be avoided. The final placement goes on for headroom.
  PlaceOptions options{.work = 50'000,
                       .further_rounds = 1,
                       .link_share = 0.6,
                       .addresses = false,
                       .routes = &workspace.routes};
  for (const auto& [id, spot] : problem.spots) {
    if (std::ranges::count(unplaced.plan.ops, id, &ScheduledOp::node) > 0)
      options.pinned[problem.dataflow.nodes[id].name] = spot;
  }
  Netlist netlist = emit_epochs({&unplaced.plan, 1}, workspace.context(earlier));
  const Layout layout = place(netlist, problem.target, options);
  netlist = with_layout(std::move(netlist), layout);
  unplaced.congestion = std::max(
      Cycles{}, added_by_placing(resolve_epochs(netlist).front(), unplaced.cost, workspace));
  if (const auto rehearsed = workspace.rehearsal ? workspace.rehearsal(netlist) : std::nullopt)
    unplaced.congestion = std::max(unplaced.congestion, *rehearsed - unplaced.cost);
  unplaced.cost += unplaced.congestion;
  return unplaced;
}

Attempt attempt(Workspace& workspace, Segment segment, const Choice& choice,
                const AttemptSettings& settings) {
  const std::optional<Cycles> to_beat = settings.to_beat;
  TrialContext context = workspace.context(settings.earlier);
  context.rough = settings.rough;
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
  result.least_cost = trial.cost();
  if (to_beat && trial.cost() >= *to_beat) return result;
  std::optional<Trial> buffered = buffer_epoch(std::move(trial), context, &workspace.problem.pins);
  if (!buffered) {
    result.least_cost.reset();
    result.complaint = {.rule = "no-buffering", .message = "its fork-joins cannot be buffered"};
    return result;
  }
  result.least_cost = buffered->cost();
  if (to_beat && buffered->cost() >= *to_beat) return result;
  result.realized = {choice,
                     std::move(buffered->plan),
                     buffered->cost(),
                     buffered->estimate.period,
                     {},
                     buffered->estimate.limiter.op_index >= 0,
                     std::ranges::any_of(buffered->resources, [](const CoreUse& use) {
                       return use.program_size > Bytes{};
                     })};
  if (settings.placed)
    result.realized = with_congestion(workspace, std::move(*result.realized), settings.earlier);
  return result;
}

bool packs(Workspace& workspace, Segment segment, const Choice& choice,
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
  const auto fits = [&] { return pack(pieces, workspace.problem.target.grid).has_value(); };
  if (!workspace.problem.spots.empty()) return fits();
  std::uint64_t sizes = 0;
  for (const Piece& piece : pieces)
    sizes += Hasher().add(std::min(piece.grid.rows, piece.grid.cols), piece.grid.area()).digest();
  const auto [known, is_new] = workspace.packings.try_emplace(sizes);
  if (is_new) known->second = fits();
  return known->second;
}

}  // namespace tw
