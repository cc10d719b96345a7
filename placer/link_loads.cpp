#include "placer/link_loads.h"

#include <algorithm>
#include <utility>

namespace tw {

LinkLoads::LinkLoads(const EpochTraffic& epoch, Phase phase, const QueueBuffers& buffers,
                     const Target& target)
    : router_(target),
      floor_(std::max(1.0, epoch.floor(phase))),
      cycles_per_byte_(1 / target.noc.link.bytes_per_cycle),
      strands_of_op_(epoch.epoch->ops.size()),
      cycles_(router_.fabric().size()),
      touched_in_(cycles_.size(), -1) {
  for (ResourceId id = 0; id < router_.fabric().size(); ++id)
    kinds_.push_back(router_.fabric().kind(id));
  for (const Flow& flow : epoch.flows) {
    if (moves_in(flow, phase)) add_strands(flow, buffers);
  }
  for (int index = 0; std::cmp_less(index, strands_.size()); ++index) {
    const Strand& strand = strands_[index];
    for (const int op : strand.ops) strands_of_op_[op].push_back(index);
    for (const int buffer : strand.buffers) {
      std::vector<int>& strands = strands_of_buffer_[buffer];
      if (strands.empty()) buffers_.push_back(buffer);
      strands.push_back(index);
    }
    reroute(index);
  }
  settle();
}

void LinkLoads::add_strands(const Flow& flow, const QueueBuffers& buffers) {
  if (flow.multicast != Multicast::none)
    strands_.push_back({.flow = &flow, .ops = {flow.op_index}});
  if (flow.queue == nullptr) {
    if (flow.transfers().empty()) return;
    strands_.push_back({.flow = &flow,
                        .transfers = {flow.transfers().begin(), flow.transfers().end()},
                        .ops = {flow.op_index, flow.sender_index()}});
    return;
  }
  std::map<int, std::vector<Transfer>> by_cell;
  for (const Transfer& transfer : flow.transfers())
    by_cell[flow.queue_cell(transfer)].push_back(transfer);
  for (auto& [cell, transfers] : by_cell) {
    std::vector<int> own{buffers.index_of(*flow.queue, cell)};
    for (const Transfer& transfer : transfers) {
      const int first =
          buffers.index_of(*flow.queue, flow.is_write() ? cell : flow.first_source(transfer.to));
      if (std::ranges::find(own, first) == own.end()) own.push_back(first);
    }
    strands_.push_back({&flow, std::move(transfers), {flow.op_index}, std::move(own)});
  }
}

double LinkLoads::strain_of(ResourceId resource, double cycles) const {
  const double share = cycles / floor_;
  const double cube = share * share * share;
  if (kinds_[resource] == ResourceKind::noc_link) return cube * cube;
  // Most of a port's load is there wherever its op is, and matters only once it sets the pace.
  return kinds_[resource] == ResourceKind::noc_port ? std::max(0.0, (cube * cube) - 1) : 0;
}

LinkLoads::Peaks LinkLoads::peaks() const {
  Peaks peaks;
  ResourceId hottest_port = 0;
  for (ResourceId id = 0; std::cmp_less(id, cycles_.size()); ++id) {
    if (cycles_[id] > peaks.link && kinds_[id] == ResourceKind::noc_link) {
      peaks.link = cycles_[id];
      peaks.hottest = id;
    } else if (cycles_[id] > peaks.port && kinds_[id] == ResourceKind::noc_port) {
      peaks.port = cycles_[id];
      hottest_port = id;
    }
  }
  if (peaks.port > std::max(peaks.link, floor_)) peaks.hottest = hottest_port;
  return peaks;
}

LinkLoads::Parts LinkLoads::ends_across(ResourceId resource) {
  Parts ends;
  for (const Strand& strand : strands_) {
    // Looking at a link is much cheaper than walking it.
    work_ += std::ssize(strand.loads) / 8;
    if (std::ranges::find(strand.loads, resource, &Load::resource) == strand.loads.end()) continue;
    ends.ops.insert(ends.ops.end(), strand.ops.begin(), strand.ops.end());
    ends.buffers.insert(ends.buffers.end(), strand.buffers.begin(), strand.buffers.end());
  }
  return ends;
}

void LinkLoads::change(const std::vector<Load>& loads, double sign) {
  for (const auto [resource, cycles] : loads) {
    if (touched_in_[resource] != updates_) {
      touched_in_[resource] = updates_;
      touched_.push_back({resource, cycles_[resource]});
    }
    cycles_[resource] += sign * cycles;
  }
}

void LinkLoads::reroute(int index) {
  Strand& strand = strands_[index];
  if (std::exchange(strand.updated, updates_) == updates_) return;
  rerouted_.push_back(index);
  change(strand.loads, -1);
  std::swap(strand.loads, strand.earlier_loads);
  strand.loads.clear();
  const auto add = [&](ResourceId resource, double bytes) {
    strand.loads.push_back({resource, static_cast<float>(bytes * cycles_per_byte_)});
  };
  if (strand.transfers.empty()) {
    router_.for_each_multicast_load(*strand.flow, scratch_, add);
  } else {
    router_.for_each_load(*strand.flow, strand.transfers, scratch_, add);
  }
  change(strand.loads, 1);
  work_ += std::ssize(strand.loads);
}

void LinkLoads::settle() {
  earlier_strain_ = strain_;
  for (const auto [resource, before] : touched_) {
    strain_ += strain_of(resource, cycles_[resource]) - strain_of(resource, before);
  }
}

void LinkLoads::update(const Parts& moved) {
  ++updates_;
  rerouted_.clear();
  touched_.clear();
  for (const int op : moved.ops) {
    for (const int strand : strands_of_op_[op]) reroute(strand);
  }
  for (const int buffer : moved.buffers) {
    for (const int strand : strands_of_buffer_.at(buffer)) reroute(strand);
  }
  settle();
}

void LinkLoads::undo() {
  for (const auto [resource, before] : touched_) cycles_[resource] = before;
  for (const int strand : rerouted_)
    std::swap(strands_[strand].loads, strands_[strand].earlier_loads);
  strain_ = earlier_strain_;
}

}  // namespace tw
