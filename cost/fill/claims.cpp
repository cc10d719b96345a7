#include "cost/fill/claims.h"

#include <algorithm>
#include <numeric>

namespace tw {
namespace {

/// What is shared under an ideal placement. A resource for each flow's sender or queue follows.
enum : int { kDram, kFromHost, kToHost, kFirstOwn };

}  // namespace

ClaimFinder::ClaimFinder(std::span<const Flow> flows, const Target& target, Placement placement)
    : flows_(flows), target_(target) {
  if (placement == Placement::as_written) router_.emplace(target);
  first_cores_.resize(flows.empty() ? 1 : flows.back().op_index + 2);
  for (const Flow& flow : flows)
    first_cores_[flow.op_index + 1] =
        router_ ? static_cast<int>(flow.op->op->blocking.grid.area()) : 1;
  std::partial_sum(first_cores_.begin(), first_cores_.end(), first_cores_.begin());
}

int ClaimFinder::resources() const { return fabric_resources() + (2 * first_cores_.back()); }

int ClaimFinder::firmware_of(int op, int cell) const {
  return fabric_resources() + (2 * (first_cores_[op] + cell));
}

int ClaimFinder::fabric_resources() const {
  return router_ ? router_->fabric().size() : kFirstOwn + (2 * static_cast<int>(flows_.size()));
}

std::vector<Claim> ClaimFinder::of(const Flow& flow, int cell) {
  return router_ ? placed(flow, flow.transfers(), cell) : ideal(flow);
}

std::vector<Claim> ClaimFinder::of(const Flow& flow, Transfer transfer) {
  transfer.tiles = flow.tiles_by_core;
  return placed(flow, {&transfer, 1}, transfer.to);
}

std::vector<Claim> ClaimFinder::placed(const Flow& flow, std::span<const Transfer> transfers,
                                       int cell) {
  std::vector<Claim> claims;
  const auto hold = [&](int resource, double cycles) {
    if (cycles == 0) return;
    auto claim = std::ranges::find(claims, resource, &Claim::resource);
    if (claim == claims.end()) claim = claims.insert(claim, {resource});
    claim->cycles += cycles;
  };
  const auto add = [&](ResourceId resource, double bytes) {
    hold(resource, bytes / router_->fabric().bandwidth(resource).bytes_per_cycle);
  };
  for (const Transfer& transfer : transfers) {
    if ((flow.is_write() ? transfer.from : transfer.to) != cell) continue;
    router_->for_each_load(flow, {&transfer, 1}, scratch_, add);
    if (flow.sender == nullptr) continue;
    const auto tiles = static_cast<double>(transfer.tiles);
    hold(firmware_of(flow.sender_index(), transfer.from), tiles * flow.sender_cycles_per_tile);
    hold(firmware_of(flow.op_index, cell) + 1, tiles * flow.gatherer_cycles_per_tile);
  }
  scratch_.clear();
  router_->route_multicast(flow, cell, scratch_);
  for (const ResourceId resource : scratch_) add(resource, flow.bytes_by_core());
  return claims;
}

/// What no placement can avoid: DRAM as a whole, the channels that one queue can cover, PCIe, and
/// the firmware and the two ports of each sender's cores.
std::vector<Claim> ClaimFinder::ideal(const Flow& flow) const {
  const auto first_with = [&](auto member) {
    return static_cast<int>(std::ranges::find(flows_, flow.*member, member) - flows_.begin());
  };
  double bytes = 0;
  for (const Transfer& transfer : flow.transfers()) bytes += flow.bytes_of(transfer);
  std::vector<Claim> claims;
  if (flow.sender != nullptr) {
    const double ports = 2 * static_cast<double>(flow.sender->op->blocking.grid.area());
    claims.push_back({kFirstOwn + (2 * first_with(&Flow::sender)),
                      bytes / ports / target_.noc.link.bytes_per_cycle});
    if (flow.sender_cycles_per_tile > 0) {
      claims.push_back({firmware_of(flow.sender_index(), 0),
                        static_cast<double>(flow.tiles_by_sender) * flow.sender_cycles_per_tile});
    }
    if (flow.gatherer_cycles_per_tile > 0) {
      claims.push_back({firmware_of(flow.op_index, 0) + 1,
                        static_cast<double>(flow.tiles_by_core) * flow.gatherer_cycles_per_tile});
    }
  }
  if (flow.queue == nullptr) return claims;
  if (flow.queue->memory == Memory::host) {
    claims.push_back(
        {flow.is_write() ? kToHost : kFromHost, bytes / target_.host.bandwidth.bytes_per_cycle});
    return claims;
  }
  const double cycles = bytes / target_.dram.channel_bandwidth.bytes_per_cycle;
  const auto channels = static_cast<double>(target_.dram.banks());
  const auto buffers = static_cast<double>(flow.queue->blocking.grid.area());
  claims.push_back({kDram, cycles / channels});
  claims.push_back(
      {kFirstOwn + (2 * first_with(&Flow::queue)) + 1, cycles / std::min(channels, buffers)});
  return claims;
}

}  // namespace tw
