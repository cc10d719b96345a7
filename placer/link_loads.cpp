#include "placer/link_loads.h"

#include <algorithm>
#include <utility>

namespace tw {

LinkLoads::LinkLoads(const EpochTraffic& epoch, Phase phase, const QueueBuffers& buffers,
                     const Target& target)
    : router_(target),
      floor_(std::max(1.0, epoch.floor(phase))),
      share_per_byte_(static_cast<float>(1 / (floor_ * target.noc.link.bytes_per_cycle))),
      strands_of_op_(epoch.epoch->ops.size()),
      rings_(target.noc.size) {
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

LinkLoads::Peaks LinkLoads::peaks() const {
  const auto [link, port, hottest_link, hottest_port] = rings_.peaks();
  return {link * floor_, port * floor_, port > std::max(link, 1.0F) ? hottest_port : hottest_link};
}

LinkLoads::Parts LinkLoads::ends_across(int resource) {
  Parts ends;
  for (const Strand& strand : strands_) {
    // Looking at a leg is much cheaper than routing it.
    work_ += std::ssize(strand.marks) / 4;
    if (!rings_.crosses(strand.marks, resource)) continue;
    ends.ops.insert(ends.ops.end(), strand.ops.begin(), strand.ops.end());
    ends.buffers.insert(ends.buffers.end(), strand.buffers.begin(), strand.buffers.end());
  }
  return ends;
}

void LinkLoads::reroute(int index) {
  Strand& strand = strands_[index];
  if (std::exchange(strand.updated, updates_) == updates_) return;
  rerouted_.push_back(index);
  rings_.add(strand.marks, -1);
  std::swap(strand.marks, strand.earlier_marks);
  legs_.clear();
  if (strand.transfers.empty()) {
    router_.add_multicast_legs(*strand.flow, legs_);
  } else {
    router_.add_legs(*strand.flow, strand.transfers, legs_);
  }
  rings_.mark(legs_, share_per_byte_, strand.marks);
  rings_.add(strand.marks, 1);
  work_ += std::ssize(legs_);
}

void LinkLoads::settle() {
  constexpr int kCellsForALeg = 64;
  earlier_strain_ = std::exchange(strain_, rings_.strain());
  work_ += rings_.size() / kCellsForALeg;
}

void LinkLoads::update(const Parts& moved) {
  ++updates_;
  rerouted_.clear();
  rings_.save();
  for (const int op : moved.ops) {
    for (const int strand : strands_of_op_[op]) reroute(strand);
  }
  for (const int buffer : moved.buffers) {
    for (const int strand : strands_of_buffer_.at(buffer)) reroute(strand);
  }
  settle();
}

void LinkLoads::undo() {
  rings_.restore();
  for (const int strand : rerouted_)
    std::swap(strands_[strand].marks, strands_[strand].earlier_marks);
  strain_ = earlier_strain_;
}

}  // namespace tw
