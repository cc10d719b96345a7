#include "netlist/cost/transfer_time.h"

#include <algorithm>
#include <array>
#include <functional>

namespace tw {
namespace {

void keep_slower(Bottleneck& slowest, const Bottleneck& other) {
  if (other.cycles > slowest.cycles) slowest = other;
}

Bottleneck placed_bottleneck(std::span<const Flow> flows, Phase phase, const Target& target) {
  const NocRouter router(target);
  const Fabric& fabric = router.fabric();
  const std::vector<double> loads = resource_loads(flows, phase, router);
  Bottleneck slowest;
  for (ResourceId id = 0; id < fabric.size(); ++id) {
    if (loads[id] == 0) continue;
    keep_slower(slowest, {loads[id] / fabric.bandwidth(id).bytes_per_cycle, fabric.kind(id), id});
  }
  return slowest;
}

/// The bytes of every DRAM buffer that the flows touch.
std::vector<double> buffer_loads(std::span<const Flow> flows, Phase phase) {
  std::vector<double> loads;
  std::vector<std::pair<const Queue*, std::size_t>> first_buffers;
  for (const Flow& flow : flows) {
    if (!moves_in(flow, phase) || flow.queue == nullptr || flow.queue->memory != Memory::dram) {
      continue;
    }
    auto known =
        std::ranges::find(first_buffers, flow.queue, [](auto entry) { return entry.first; });
    if (known == first_buffers.end()) {
      known = first_buffers.emplace(known, flow.queue, loads.size());
      loads.resize(loads.size() + flow.queue->blocking.grid.area());
    }
    for (const Transfer& transfer : flow.transfers()) {
      loads[known->second + flow.queue_cell(transfer)] += flow.bytes_of(transfer);
    }
  }
  return loads;
}

/// The fullest channel, when the heaviest buffer that is left always goes to the emptiest.
double levelled_channel_bytes(std::vector<double> buffers, std::size_t channel_count) {
  std::ranges::sort(buffers, std::greater());
  std::vector<double> channels(channel_count);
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
      add(inward, flow.op_index, static_cast<double>(flow.tiles_by_core) * flow.tile_bytes);
    }
    if (flow.sender != nullptr && !from_itself) {
      add(outward, flow.sender_index(), most_bytes_sent(flow, by_cell));
    }
  }
  return slowest;
}

double busier_pcie_direction(std::span<const Flow> flows, Phase phase) {
  std::array<double, 2> bytes{};
  for (const Flow& flow : flows) {
    if (!moves_in(flow, phase) || flow.queue == nullptr || flow.queue->memory != Memory::host) {
      continue;
    }
    for (const Transfer& transfer : flow.transfers()) {
      bytes[flow.is_write() ? 1 : 0] += flow.bytes_of(transfer);
    }
  }
  return std::ranges::max(bytes);
}

Bottleneck ideal_bottleneck(std::span<const Flow> flows, Phase phase, const Target& target) {
  Bottleneck slowest = ideal_port_bottleneck(flows, phase, target);
  const double channel =
      levelled_channel_bytes(buffer_loads(flows, phase), target.dram.channels.size());
  keep_slower(slowest, {channel / target.dram.channel_bandwidth.bytes_per_cycle,
                        ResourceKind::dram_channel});
  keep_slower(slowest, {busier_pcie_direction(flows, phase) / target.host.bandwidth.bytes_per_cycle,
                        ResourceKind::pcie});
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
