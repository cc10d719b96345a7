#include "placer/place.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "netlist/rules/routing_rules.h"
#include "placer/addresses.h"
#include "placer/epoch_placer.h"
#include "support/error.h"
#include "support/hash.h"

namespace tw {
namespace {

constexpr double kStartThreshold = 0.6;
/// An epoch like an earlier one starts from that one's arrangement, and needs only touching up.
constexpr int kRepeatsPerOriginal = 8;
constexpr double kRepeatThreshold = 0.02;
constexpr double kRepeatTolerance = 1.03;
constexpr double kSeldomWeight = 0.03;
/// An epoch whose links cost this share of the whole netlist's time is searched harder.
constexpr double kWorthMoreWork = 0.01;

void check_devices(const Netlist& netlist, const Platform& target) {
  Problems problems;
  const auto check = [&](const std::string& name, int device) {
    if (device >= 0 && device < static_cast<int>(target.chips.size())) return;
    problems.push_back({.rule = "no-fit",
                        .subject = name,
                        .message = fmt::format("it is on chip {}, and {} has {}", device,
                                               target.name, target.chips.size())});
  };
  for (const OpGraph& graph : netlist.graphs) check(graph.name, graph.device);
  for (const Queue& queue : netlist.queues) check(queue.name, queue.device);
  if (!problems.empty()) throw Refusal(std::move(problems));
}

/// The packer's search is bounded, so it may miss a packing that the netlist itself shows.
std::optional<std::vector<Spot>> spots_as_written(std::vector<Piece> pieces,
                                                  std::span<Op* const> ops, Extent chip) {
  for (std::size_t index = 0; index < ops.size(); ++index) {
    if (!pieces[index].pinned)
      pieces[index].pinned = {ops[index]->location, ops[index]->grid_transpose};
    if (std::min(pieces[index].pinned->corner.row, pieces[index].pinned->corner.col) < 0)
      return std::nullopt;
  }
  return pack(pieces, chip);
}

GraphPlan pack_graph(OpGraph& graph, const Platform& target, const PlaceOptions& options) {
  std::vector<Op*> ops;
  std::vector<Piece> pieces;
  std::int64_t cores = 0;
  for (Op& op : graph.ops) {
    if (!op.kind.traits().on_workers) continue;
    const auto pin = options.pinned.find(op.name);
    ops.push_back(&op);
    pieces.push_back({op.blocking.grid,
                      pin != options.pinned.end() ? std::optional(pin->second) : std::nullopt});
    cores += op.blocking.grid.area();
  }
  auto spots = pack(pieces, target.grid);
  if (!spots) spots = spots_as_written(pieces, ops, target.grid);
  if (!spots) {
    throw Refusal(
        Problem{.rule = "no-fit",
                .subject = graph.name,
                .message = fmt::format("its {} ops, of {} cores in all, do not pack into {}x{}",
                                       ops.size(), cores, target.grid.rows, target.grid.cols)});
  }
  GraphPlan plan{{target.grid, std::move(pieces), std::move(*spots)}, std::move(ops)};
  plan.publish();
  return plan;
}

/// Equal for epochs to which the same arrangement is equally good, as a model's layers often are.
std::uint64_t structure_of(const EpochTraffic& epoch, Phase phase, const PlaceOptions& options) {
  Hasher hasher;
  hasher.add(phase);
  for (const OpGraph* graph : epoch.epoch->graphs) {
    hasher.add(graph->device, graph->ops.size());
    for (const Op& op : graph->ops) {
      hasher.add(op.kind.type(), op.blocking.grid.rows, op.blocking.grid.cols);
      if (options.pinned.contains(op.name)) hasher.add(op.name);
    }
  }
  for (const Flow& flow : epoch.flows) {
    if (!moves_in(flow, phase)) continue;
    hasher.add(flow.op_index, flow.operand, flow.sender_index(), flow.multicast, flow.tiles_by_core,
               flow.transfers().size());
  }
  return hasher.digest();
}

class Placer {
 public:
  Placer(Netlist& netlist, const Platform& target, const PlaceOptions& options,
         const Monitor& monitor)
      : netlist_(netlist),
        target_(target),
        options_(options),
        monitor_(monitor),
        epochs_(resolve_epochs(netlist)),
        buffers_(netlist, epochs_, target, options.in_window),
        settled_(buffers_.size()) {}

  void run() {
    std::vector<EpochTraffic> traffic;
    for (const Epoch& epoch : epochs_) {
      monitor_.poll();
      std::vector<Flow> flows = epoch_flows(epoch, target_, routes_);
      const EpochEstimate ideal = estimate_pace(epoch, flows, target_, Placement::ideal, routes_);
      traffic.push_back(
          {&epoch, std::move(flows), ideal.prologue.real(), ideal.period.real(),
           options_.seldom_run.contains(epoch.graphs.front()->name) ? kSeldomWeight : 1});
      total_cycles_ += ideal.total().real();
    }
    BankLevels levels(buffers_, traffic, target_, monitor_);
    for (const EpochTraffic& epoch : traffic) {
      std::vector<GraphPlan> graphs;
      for (const OpGraph* graph : epoch.epoch->graphs) {
        graphs.push_back(
            pack_graph(netlist_.graphs[graph - netlist_.graphs.data()], target_, options_));
      }
      arrange(epoch, Phase::each_input, graphs, levels);
      Problems problems = target_.runtime->placement_problems(*epoch.epoch, target_);
      if (!problems.empty()) throw Refusal(std::move(problems));
    }
    for (const EpochTraffic& epoch : traffic) {
      if (epoch.prologue > 0) arrange(epoch, Phase::prologue, {}, levels);
    }
    if (options_.addresses) assign_addresses(buffers_, target_);
  }

 private:
  void arrange(const EpochTraffic& epoch, Phase phase, std::span<GraphPlan> graphs,
               BankLevels& levels) {
    EpochPlacer placer(epoch, phase, graphs, buffers_, settled_, levels, target_);
    EpochPlacer::Effort effort{options_.work, kStartThreshold, options_.link_share * epoch.period};
    if (phase == Phase::prologue)
      effort = {options_.work / kRepeatsPerOriginal, kRepeatThreshold, epoch.prologue};

    const std::uint64_t structure = structure_of(epoch, phase, options_);
    const auto model = models_.find(structure);
    if (model != models_.end()) {
      placer.imitate(model->second);
      effort = {effort.work / kRepeatsPerOriginal, kRepeatThreshold,
                std::max(effort.light_enough, kRepeatTolerance * model->second.link_cycles)};
    }
    Rng rng(options_.seed + structure);
    placer.improve(effort, rng, monitor_);
    for (int round = 0; round < options_.further_rounds && phase == Phase::each_input; ++round) {
      if (placer.best() && placer.best()->link_cycles <= kRoomyLoad * epoch.period) break;
      placer.improve(effort, rng, monitor_);
      const bool loses_much =
          placer.best() && (placer.best()->phase_cycles - epoch.period) * epoch.epoch->input_count >
                               kWorthMoreWork * total_cycles_;
      effort.work *= loses_much ? 3 : model != models_.end() ? 2 : 1;
    }
    if (placer.best() && (model == models_.end() || placer.best()->beats(model->second))) {
      models_[structure] = *placer.best();
    }
    for (const int buffer : placer.buffers()) settled_[buffer] = true;
  }

  Netlist& netlist_;
  const Platform& target_;
  const PlaceOptions& options_;
  const Monitor& monitor_;
  std::vector<Epoch> epochs_;
  QueueBuffers buffers_;
  std::vector<bool> settled_;  // The buffers on whose channels an arrangement already counts.
  double total_cycles_ = 0;    // Of all epochs, placed ideally.
  RouteCache own_routes_;
  RouteCache& routes_ = options_.routes != nullptr ? *options_.routes : own_routes_;
  std::unordered_map<std::uint64_t, Arrangement> models_;
};

}  // namespace

Layout place(const Netlist& netlist, const Platform& target, const PlaceOptions& options,
             const Monitor& monitor) {
  check_devices(netlist, target);
  Netlist draft = netlist;
  Placer(draft, target, options, monitor).run();
  Layout layout;
  for (const OpGraph& graph : draft.graphs) {
    for (const Op& op : graph.ops)
      layout.ops.emplace(op.name, Spot{op.location, op.grid_transpose});
  }
  for (Queue& queue : draft.queues) layout.queues.emplace(queue.name, std::move(queue.allocations));
  return layout;
}

Netlist with_layout(Netlist netlist, const Layout& layout) {
  for (OpGraph& graph : netlist.graphs) {
    for (Op& op : graph.ops) put(op, layout.ops.at(op.name));
  }
  for (Queue& queue : netlist.queues) queue.allocations = layout.queues.at(queue.name);
  return netlist;
}

}  // namespace tw
