#include "cost/transfer_time.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>

namespace tw {
namespace {

void keep_slower(Bottleneck& slowest, const Bottleneck& other) {
  if (other.cycles > slowest.cycles) slowest = other;
}

Bottleneck held_by(const Fabric& fabric, ResourceId id, double bytes) {
  return {bytes / fabric.bandwidth(id).bytes_per_cycle, fabric.kind(id), id};
}

Bottleneck placed_bottleneck(std::span<const Flow> flows, Phase phase, const Target& target) {
  const NocRouter router(target);
  const Fabric& fabric = router.fabric();
  const std::vector<double> loads = resource_loads(flows, phase, router);
  Bottleneck slowest;
  for (ResourceId id = 0; id < fabric.size(); ++id) {
    if (loads[id] > 0) keep_slower(slowest, held_by(fabric, id, loads[id]));
  }
  return slowest;
}

bool is_remote(const Flow& flow) {
  const EpochOp* other = flow.queue == nullptr ? flow.sender : nullptr;
  if (flow.op->graph == nullptr) return false;
  return flow.op->graph->device != (other != nullptr ? other->graph->device : flow.queue->device);
}

/// The fullest DRAM bank of `chip`, when the heaviest buffer left always goes to the emptiest.
double levelled_channel_bytes(std::span<const Flow> flows, Phase phase, int chip,
                              const Target& target) {
  std::vector<double> channels(target.dram.banks());
  std::vector<double> buffers;
  std::vector<std::pair<const Queue*, std::size_t>> first_buffers;
  for (const Flow& flow : flows) {
    if (!uses_dram(flow, phase) || flow.queue->device != chip) continue;
    if (!target.features.ethernet && is_remote(flow)) {
      // It goes through the peer window.
      for (const Transfer& transfer : flow.transfers()) channels.front() += flow.bytes_of(transfer);
      continue;
    }
    auto known =
        std::ranges::find(first_buffers, flow.queue, [](auto entry) { return entry.first; });
    if (known == first_buffers.end()) {
      known = first_buffers.emplace(known, flow.queue, buffers.size());
      buffers.resize(buffers.size() + flow.queue->blocking.grid.area());
    }
    for (const Transfer& transfer : flow.transfers()) {
      buffers[known->second + flow.queue_cell(transfer)] += flow.bytes_of(transfer);
    }
  }
  std::ranges::sort(buffers, std::greater());
  for (const double bytes : buffers) *std::ranges::min_element(channels) += bytes;
  return std::ranges::max(channels);
}

/// The most that one cell of the sender puts on the NoC for `flow`.
double most_bytes_sent(const Flow& flow, std::vector<double>& by_cell) {
  by_cell.assign(flow.sender->op->blocking.grid.area(), 0);
  for (const Transfer& transfer : flow.transfers())
    by_cell[transfer.from] += flow.bytes_of(transfer);
  return std::ranges::max(by_cell);
}

/// A core has a port to each of the two NoCs, and one flow keeps to one of them.
Bottleneck ideal_port_bottleneck(std::span<const Flow> flows, Phase phase, const Target& target) {
  if (flows.empty()) return {};
  using Ports = std::array<double, 2>;
  std::vector<Ports> inward(flows.back().op_index + 1);
  std::vector<Ports> outward(inward.size());
  Bottleneck slowest;
  const auto add = [&](std::vector<Ports>& ports, int op_index, double bytes) {
    if (op_index >= static_cast<int>(ports.size())) return;
    double& port = *std::ranges::min_element(ports[op_index]);
    port += bytes;
    keep_slower(slowest,
                {port / target.noc.link.bytes_per_cycle, ResourceKind::noc_port, -1, op_index});
  };
  std::vector<double> by_cell;
  for (const Flow& flow : flows) {
    if (!moves_in(flow, phase)) continue;
    const bool from_itself = flow.sender == flow.op && !flow.is_write();
    if (!flow.is_write() && !from_itself) {
      add(inward, flow.op_index, flow.bytes_by_core());
    }
    if (flow.sender != nullptr && !from_itself) {
      add(outward, flow.sender_index(), most_bytes_sent(flow, by_cell));
    }
  }
  return slowest;
}

/// The load on PCIe and Ethernet does not depend on where within their chips things are.
Bottleneck off_chip_bottleneck(std::span<const Flow> flows, Phase phase, const Target& target) {
  const NocRouter router(target);
  std::map<ResourceId, double> loads;
  Route scratch;
  for (const Flow& flow : flows) {
    const bool to_host = flow.queue != nullptr && flow.queue->memory == Memory::host;
    if (!moves_in(flow, phase) || (!to_host && !is_remote(flow))) continue;
    router.for_each_load(flow, flow.transfers(), scratch, [&](ResourceId id, double bytes) {
      if (router.fabric().kind(id) >= ResourceKind::pcie) loads[id] += bytes;
    });
  }
  Bottleneck slowest;
  for (const auto& [id, bytes] : loads) keep_slower(slowest, held_by(router.fabric(), id, bytes));
  return slowest;
}

Bottleneck ideal_bottleneck(std::span<const Flow> flows, Phase phase, const Target& target) {
  Bottleneck slowest = ideal_port_bottleneck(flows, phase, target);
  for (int chip = 0; chip < static_cast<int>(target.chips.size()); ++chip) {
    const double bytes = levelled_channel_bytes(flows, phase, chip, target);
    keep_slower(slowest, {bytes / target.dram.channel_bandwidth.bytes_per_cycle,
                          ResourceKind::dram_channel});
  }
  keep_slower(slowest, off_chip_bottleneck(flows, phase, target));
  return slowest;
}

}  // namespace

std::vector<double> resource_loads(std::span<const Flow> flows, Phase phase,
                                   const NocRouter& router) {
  std::vector<double> loads(router.fabric().size());
  const auto add = [&loads](ResourceId id, double bytes) { loads[id] += bytes; };
  Route scratch;
  for (const Flow& flow : flows) {
    if (!moves_in(flow, phase)) continue;
    router.for_each_load(flow, flow.transfers(), scratch, add);
    router.for_each_multicast_load(flow, scratch, add);
  }
  return loads;
}

Bottleneck bottleneck(std::span<const Flow> flows, Phase phase, const Target& target,
                      Placement placement) {
  return placement == Placement::ideal ? ideal_bottleneck(flows, phase, target)
                                       : placed_bottleneck(flows, phase, target);
}

Cycles prologue_cycles(std::span<const Flow> flows, const Target& target, Placement placement) {
  // A core loads its operands one after another.
  double slowest_core = 0;
  double core = 0;
  int op_index = -1;
  for (const Flow& flow : flows) {
    if (!flow.once) continue;
    core = (flow.op_index == op_index ? core : 0) + flow.stream_cycles();
    op_index = flow.op_index;
    slowest_core = std::max(slowest_core, core);
  }
  if (op_index < 0) return {};
  const double shared = bottleneck(flows, Phase::prologue, target, placement).cycles;
  return target.dram.latency + whole_cycles(std::max(slowest_core, shared));
}

}  // namespace tw
