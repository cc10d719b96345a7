#include "placer/channel_levels.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "cost/traffic/tile_walk.h"
#include "placer/addresses.h"

namespace tw {
namespace {

constexpr int kMaxReliefs = 64;
constexpr int kPasses = 3;
/// A channel that is busy for no more than this share of a phase would not hold it up even at
/// half its assumed bandwidth.
constexpr double kIdleEnough = 0.45;
/// Sums of bytes that differ by less are equal but for rounding.
constexpr double kRounding = 1e-9;

}  // namespace

ChannelLevels::ChannelLevels(QueueBuffers& buffers, std::span<const EpochTraffic> epochs,
                             const Target& target, const Monitor& monitor)
    : buffers_(buffers),
      channels_(static_cast<int>(target.dram.channels.size())),
      touches_(buffers.size()) {
  for (std::size_t chip = 0; chip < target.chips.size(); ++chip) {
    for (int channel = 0; channel < channels_; ++channel) {
      occupancy_.push_back({.room = channel_room(target, channel),
                            .by_step = std::vector<Bytes>(buffers.always().end)});
    }
  }
  for (const EpochTraffic& epoch : epochs) {
    add_slots(epoch, Phase::prologue, target);
    add_slots(epoch, Phase::each_input, target);
  }
  deal_out();
  for (int pass = 0; pass < kPasses; ++pass) {
    for (const Slot& slot : slots_) {
      monitor.poll();
      for (int relief = 0; relief < kMaxReliefs && relieve(slot);) ++relief;
    }
  }
  for (Slot& slot : slots_) {
    slot.allowance =
        std::max(kIdleEnough * slot.floor, std::ranges::max(slot.bytes)) * (1 + kRounding);
  }
}

bool ChannelLevels::is_movable(int buffer) const {
  return buffers_[buffer].in_dram() && !buffers_[buffer].in_peer_window;
}

double ChannelLevels::Slot::strain(double load) const {
  const double square = load * load / (floor * floor);
  return weight * floor * (is_burst ? square : square * square * square * square);
}

void ChannelLevels::add_slots(const EpochTraffic& epoch, Phase phase, const Target& target) {
  std::map<int, std::vector<const Flow*>> by_chip;
  for (const Flow& flow : epoch.flows) {
    if (uses_dram(flow, phase)) by_chip[flow.queue->device].push_back(&flow);
  }
  for (const auto& [chip, flows] : by_chip) {
    Slot& slot = add_slot(flows);
    slot.weight = phase == Phase::prologue ? 1.0 : epoch.epoch->input_count;
    slot.floor = std::max(1.0, epoch.floor(phase) * target.dram.channel_bandwidth.bytes_per_cycle);
    if (phase == Phase::each_input) add_bursts(flows);
  }
}

/// An epoch opens with all its reads at once, and an op then waits for whole tensors.
void ChannelLevels::add_bursts(std::span<const Flow* const> flows) {
  const auto add_burst = [this](std::span<const Flow* const> together) {
    Slot& slot = add_slot(together);
    slot.is_burst = true;
    for (const Flow* flow : together) {
      for (const Transfer& transfer : flow->transfers()) slot.floor += flow->bytes_of(transfer);
    }
    const auto buffers = static_cast<int>(slot.buffers.size());
    slot.floor = std::max(1.0, slot.floor / std::clamp(buffers, 1, channels_));
  };
  std::vector<const Flow*> reads;
  for (const Flow* flow : flows) {
    if (flow->queue->blocking.grid.area() > 1) add_burst({&flow, 1});
    if (!flow->is_write()) reads.push_back(flow);
  }
  if (reads.size() > 1) add_burst(reads);
}

ChannelLevels::Slot& ChannelLevels::add_slot(std::span<const Flow* const> flows) {
  const auto index = static_cast<int>(slots_.size());
  Slot& slot = slots_.emplace_back(Slot{.bytes = std::vector<double>(channels_)});
  for (const Flow* flow : flows) {
    for (const Transfer& transfer : flow->transfers()) {
      const int buffer = buffers_.index_of(*flow->queue, flow->queue_cell(transfer));
      std::vector<Touch>& touches = touches_[buffer];
      if (touches.empty() || touches.back().slot != index) {
        touches.push_back({index});
        slot.buffers.push_back(buffer);
      }
      touches.back().bytes += flow->bytes_of(transfer);
    }
  }
  return slot;
}

/// Heaviest first, each where it adds least strain.
void ChannelLevels::deal_out() {
  std::vector<int> order;
  std::vector<double> heaviest(buffers_.size());
  for (int buffer = 0; buffer < buffers_.size(); ++buffer) {
    if (is_movable(buffer)) order.push_back(buffer);
    if (buffers_[buffer].in_peer_window) carry(buffer, 0, 1);
    for (const Touch& touch : touches_[buffer]) {
      if (slots_[touch.slot].is_burst) continue;
      heaviest[buffer] = std::max(heaviest[buffer], touch.bytes / slots_[touch.slot].floor);
    }
  }
  // A buffer that takes much of a channel must choose while there is still room for it.
  const auto bulk = [this](int buffer) {
    constexpr int kShares = 8;
    return buffers_[buffer].size.count * kShares /
           std::max<std::int64_t>(1, occupancy_.back().room.count);
  };
  std::ranges::stable_sort(order, std::greater(),
                           [&](int buffer) { return std::pair(bulk(buffer), heaviest[buffer]); });
  std::vector<int> channels(channels_);
  std::iota(channels.begin(), channels.end(), 0);
  for (const int buffer : order) {
    const int best = std::ranges::min(channels, {}, [&](int channel) {
      const Occupancy& held = occupancy_[occupancy_index(buffer, channel)];
      return std::tuple(!has_room(buffer, channel), added_strain(buffer, channel),
                        held.total - held.room);
    });
    carry(buffer, best, 1);
    hold(buffer, best, 1);
    buffers_.assign(buffer, {best});
  }
}

/// Moves a buffer off the slot's fullest channel, or trades it for one elsewhere, if that lowers
/// the strain of all slots together.
bool ChannelLevels::relieve(const Slot& slot) {
  const auto fullest = static_cast<int>(std::ranges::max_element(slot.bytes) - slot.bytes.begin());
  if (slot.bytes[fullest] <= (slot.is_burst ? 1 + kRounding : kIdleEnough) * slot.floor)
    return false;
  double best_change = -kRounding * slot.strain(slot.bytes[fullest]);
  std::vector<Move> best;
  for (const int buffer : slot.buffers) {
    if (buffers_[buffer].channel() != fullest || !is_movable(buffer)) continue;
    for (int channel = 0; channel < channels_; ++channel) {
      if (channel == fullest || !has_room(buffer, channel)) continue;
      const double moved = shift(buffer, fullest, channel);
      if (moved < best_change)
        std::tie(best_change, best) = std::pair(moved, std::vector<Move>{{buffer, channel}});
      for (const int other : slot.buffers) {
        if (buffers_[other].channel() != channel || !is_movable(other)) continue;
        const double traded = moved + shift(other, channel, fullest);
        shift(other, fullest, channel);
        if (traded >= best_change || !has_room(other, fullest)) continue;
        best_change = traded;
        best = {{buffer, channel}, {other, fullest}};
      }
      shift(buffer, channel, fullest);
    }
  }
  force(best);
  return !best.empty();
}

/// Moves the buffer's traffic alone, and returns the change in strain.
double ChannelLevels::shift(int buffer, int from, int to) {
  carry(buffer, from, -1);
  const double change = added_strain(buffer, to) - added_strain(buffer, from);
  carry(buffer, to, 1);
  return change;
}

double ChannelLevels::added_strain(int buffer, int channel) const {
  double added = 0;
  for (const Touch& touch : touches_[buffer]) {
    const Slot& slot = slots_[touch.slot];
    const double before = slot.bytes[channel];
    added += slot.strain(before + touch.bytes) - slot.strain(before);
  }
  return added;
}

void ChannelLevels::carry(int buffer, int channel, int sign) {
  for (const Touch& touch : touches_[buffer])
    slots_[touch.slot].bytes[channel] += sign * touch.bytes;
}

std::size_t ChannelLevels::occupancy_index(int buffer, int channel) const {
  return (static_cast<std::size_t>(buffers_[buffer].queue->device) * channels_) + channel;
}

void ChannelLevels::hold(int buffer, int channel, int sign) {
  const QueueBuffer& held = buffers_[buffer];
  Occupancy& occupancy = occupancy_[occupancy_index(buffer, channel)];
  occupancy.total += held.size * sign;
  if (held.life == buffers_.always()) {
    occupancy.permanent += held.size * sign;
    return;
  }
  for (int step = held.life.begin; step < held.life.end; ++step) {
    occupancy.by_step[step] += held.size * sign;
  }
}

bool ChannelLevels::has_room(int buffer, int channel) const {
  const QueueBuffer& held = buffers_[buffer];
  const Occupancy& occupancy = occupancy_[occupancy_index(buffer, channel)];
  if (occupancy.total + held.size <= occupancy.room) return true;
  const auto steps = occupancy.by_step.begin();
  const Bytes peak = *std::max_element(steps + held.life.begin, steps + held.life.end);
  return occupancy.permanent + peak + held.size <= occupancy.room;
}

void ChannelLevels::force(std::span<const Move> moves) {
  for (const auto [buffer, channel] : moves) {
    const int from = buffers_[buffer].channel();
    carry(buffer, from, -1);
    hold(buffer, from, -1);
    carry(buffer, channel, 1);
    hold(buffer, channel, 1);
    buffers_.assign(buffer, {channel});
  }
}

bool ChannelLevels::try_moves(std::span<const Move> moves) {
  std::vector<Move> back;
  bool allowed = true;
  for (const Move& move : moves) {
    const int from = buffers_[move.buffer].channel();
    if (from == move.channel) continue;
    allowed = allowed && is_movable(move.buffer) && has_room(move.buffer, move.channel);
    if (!allowed) break;
    back.push_back({move.buffer, from});
    force({&move, 1});
  }
  for (const Move& move : back) {
    const int channel = buffers_[move.buffer].channel();
    allowed = allowed && std::ranges::all_of(touches_[move.buffer], [&](const Touch& touch) {
                return slots_[touch.slot].bytes[channel] <= slots_[touch.slot].allowance;
              });
  }
  if (!allowed) force(back);
  return allowed;
}

}  // namespace tw
