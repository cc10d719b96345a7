#include "cost/fill/claims.h"

#include <algorithm>

namespace tw {
namespace {

/// What is shared under an ideal placement. A resource for each flow's sender or queue follows.
enum : int { kDram, kFromHost, kToHost, kFirstOwn };

}  // namespace

ClaimFinder::ClaimFinder(std::span<const Flow> flows, const Target& target, Placement placement)
    : flows_(flows), target_(target) {
  if (placement == Placement::as_written) router_.emplace(target);
}

int ClaimFinder::resources() const {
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
  const auto add = [&](ResourceId resource, double bytes) {
    auto claim = std::ranges::find(claims, resource, &Claim::resource);
    if (claim == claims.end()) claim = claims.insert(claim, {resource});
    claim->cycles += bytes / router_->fabric().bandwidth(resource).bytes_per_cycle;
  };
  for (const Transfer& transfer : transfers) {
    if ((flow.is_write() ? transfer.from : transfer.to) == cell)
      router_->for_each_load(flow, {&transfer, 1}, scratch_, add);
  }
  scratch_.clear();
  router_->route_multicast(flow, cell, scratch_);
  for (const ResourceId resource : scratch_) add(resource, flow.bytes_by_core());
  return claims;
}

/// What no placement can avoid: DRAM as a whole, the channels that one queue can cover, PCIe, and
/// the two ports out of each sender's cores.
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
