#include "netlist/cost/contention.h"

#include <algorithm>
#include <utility>

namespace tw {
namespace {

/// The share of `other`'s flow that moves during `burst`.
double share_during(const Burst& other, const Burst& burst) {
  const double overlap = std::min(other.end, burst.end) - std::max(other.begin, burst.begin);
  return overlap > 0 ? other.share * overlap / (other.end - other.begin) : 0;
}

}  // namespace

Contention::Contention(std::span<const Flow> flows, const Target& target, Placement placement) {
  if (placement == Placement::ideal) {
    add_ideal(flows, target);
  } else {
    add_placed(flows, target);
  }
  std::ranges::stable_sort(loads_, {}, &Load::resource);
}

void Contention::add_placed(std::span<const Flow> flows, const Target& target) {
  const NocRouter router(target);
  const Fabric& fabric = router.fabric();
  std::vector<int> latest(fabric.size(), -1);  // Each resource's last entry in `loads_`.
  Route scratch;
  for (int index = 0; std::cmp_less(index, flows.size()); ++index) {
    const Flow& flow = flows[index];
    if (flow.once) continue;
    const auto add = [&](ResourceId resource, double bytes) {
      int& entry = latest[resource];
      if (entry < 0 || loads_[entry].flow != index) {
        entry = static_cast<int>(loads_.size());
        loads_.push_back({resource, index});
      }
      loads_[entry].cycles += bytes / fabric.bandwidth(resource).bytes_per_cycle;
    };
    router.for_each_load(flow, flow.transfers(), scratch, add);
    if (flow.multicast != Multicast::none) router.for_each_multicast_load(flow, scratch, add);
  }
}

/// What no placement can avoid: DRAM as a whole, the channels that one queue can cover, PCIe, and
/// the two ports out of each sender's cores.
void Contention::add_ideal(std::span<const Flow> flows, const Target& target) {
  enum : int { kDram, kFromHost, kToHost, kFirstSender };
  const int first_queue = kFirstSender + (flows.empty() ? 0 : flows.back().op_index + 1);
  const auto channels = static_cast<double>(target.dram.channels.size());
  for (int index = 0; std::cmp_less(index, flows.size()); ++index) {
    const Flow& flow = flows[index];
    if (flow.once) continue;
    double bytes = 0;
    for (const Transfer& transfer : flow.transfers()) bytes += flow.bytes_of(transfer);
    if (flow.sender != nullptr) {
      const double ports = 2 * static_cast<double>(flow.sender->op->blocking.grid.area());
      loads_.push_back({kFirstSender + flow.sender_index(), index,
                        bytes / ports / target.noc.link.bytes_per_cycle});
    }
    if (flow.queue == nullptr) continue;
    if (flow.queue->memory == Memory::host) {
      loads_.push_back({flow.is_write() ? kToHost : kFromHost, index,
                        bytes / target.host.bandwidth.bytes_per_cycle});
      continue;
    }
    const double cycles = bytes / target.dram.channel_bandwidth.bytes_per_cycle;
    const auto buffers = static_cast<double>(flow.queue->blocking.grid.area());
    const auto first_user = std::ranges::find(flows, flow.queue, &Flow::queue) - flows.begin();
    loads_.push_back({kDram, index, cycles / channels});
    loads_.push_back(
        {first_queue + static_cast<int>(first_user), index, cycles / std::min(channels, buffers)});
  }
}

bool Contention::slow_down(std::span<FlowBursts> bursts) const {
  constexpr double kMatters = 1.02;
  bool slowed = false;
  for (auto first = loads_.begin(); first != loads_.end();) {
    const auto last = std::find_if(
        first, loads_.end(), [&](const Load& load) { return load.resource != first->resource; });
    for (const Load& load : std::span(first, last)) {
      for (Burst* burst : {&bursts[load.flow].ahead, &bursts[load.flow].rest}) {
        if (burst->share == 0) continue;
        double cycles = 0;
        for (const Load& other : std::span(first, last)) {
          const auto& [ahead, rest] = bursts[other.flow];
          cycles += other.cycles * (share_during(ahead, *burst) + share_during(rest, *burst));
        }
        slowed |= cycles > burst->cycles * kMatters;
        burst->cycles = std::max(burst->cycles, cycles);
      }
    }
    first = last;
  }
  return slowed;
}

}  // namespace tw
