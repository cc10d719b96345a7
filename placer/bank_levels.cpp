#include "placer/bank_levels.h"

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
/// A bank that is busy for no more than this share of a phase would not hold it up even at
/// half its assumed bandwidth.
constexpr double kIdleEnough = 0.45;
/// Sums of bytes that differ by less are equal but for rounding.
constexpr double kRounding = 1e-9;

/// A matmul reads its weights band by band, and within a band from the top down. So its cores use
/// only some of the queue's buffers at once. This counts such turns, in rows and columns.
Extent turns_of(const Flow& read) {
  const Op& op = *read.op->op;
  if (op.kind.role(read.operand).multicast != Multicast::along_column) return {1, 1};
  const Tms& tms = op.operands[read.operand].tms;
  const Extent grid = read.queue->blocking.grid;
  const bool is_banded =
      tms.size() == 1 && tms[0].kind == TmKind::hslice && grid.cols % tms[0].factor == 0;
  return is_banded || tms.empty() ? Extent{grid.rows, is_banded ? tms[0].factor : 1} : Extent{1, 1};
}

int turn_of(const Flow& read, int cell) {
  const Extent turns = turns_of(read);
  const int cols = read.queue->blocking.grid.cols;
  return (cell % cols * turns.cols / cols * turns.rows) + (cell / cols);
}

}  // namespace

BankLevels::BankLevels(QueueBuffers& buffers, std::span<const EpochTraffic> epochs,
                       const Target& target, const Monitor& monitor)
    : buffers_(buffers), banks_(target.dram.banks()), touches_(buffers.size()) {
  for (std::size_t chip = 0; chip < target.chips.size(); ++chip) {
    for (int bank = 0; bank < banks_; ++bank) {
      occupancy_.push_back(
          {.room = bank_room(target, bank), .by_step = std::vector<Bytes>(buffers.always().end)});
    }
  }
  for (const EpochTraffic& epoch : epochs) {
    const std::size_t first = slots_.size();
    add_slots(epoch, Phase::prologue, target);
    add_slots(epoch, Phase::each_input, target);
    for (Slot& slot : std::span(slots_).subspan(first)) slot.weight *= epoch.weight;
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

bool BankLevels::is_movable(int buffer) const {
  return buffers_[buffer].in_dram() && !buffers_[buffer].in_peer_window;
}

inline double BankLevels::Slot::strain(double load) const {
  const double square = load * load * (1 / (floor * floor));
  return weight * floor * (is_burst ? square : square * square * square * square);
}

void BankLevels::add_slots(const EpochTraffic& epoch, Phase phase, const Target& target) {
  std::map<int, std::vector<const Flow*>> by_chip;
  for (const Flow& flow : epoch.flows) {
    if (uses_dram(flow, phase)) by_chip[flow.queue->device].push_back(&flow);
  }
  for (const auto& [chip, flows] : by_chip) {
    Slot& slot = add_slot(flows, {});
    slot.weight = phase == Phase::prologue ? 1.0 : epoch.epoch->input_count;
    slot.floor = std::max(1.0, epoch.floor(phase) * target.dram.channel_bandwidth.bytes_per_cycle);
    if (phase == Phase::each_input) add_bursts(flows, epoch.epoch->input_count);
  }
}

/// An epoch opens with all its reads at once, and an op then waits for whole tensors.
void BankLevels::add_bursts(std::span<const Flow* const> flows, int inputs) {
  std::vector<const Flow*> reads;
  std::map<int, std::vector<const Flow*>> by_turns;
  for (const Flow* flow : flows) {
    if (flow->queue->blocking.grid.area() > 1) add_burst({&flow, 1}, {});
    if (flow->is_write()) continue;
    reads.push_back(flow);
    if (const auto turns = static_cast<int>(turns_of(*flow).area()); turns > 1)
      by_turns[turns].push_back(flow);
  }
  if (reads.size() > 1) add_burst(reads, {});
  for (const auto& [count, together] : by_turns) {
    for (int index = 0; index < count; ++index) add_burst(together, {index, count}).weight = inputs;
  }
}

BankLevels::Slot& BankLevels::add_burst(std::span<const Flow* const> flows, Turn turn) {
  Slot& slot = add_slot(flows, turn);
  slot.is_burst = true;
  for (const int buffer : slot.buffers) slot.floor += touches_[buffer].back().bytes;
  const auto buffers = static_cast<int>(slot.buffers.size());
  slot.floor = std::max(1.0, slot.floor / std::clamp(buffers, 1, banks_));
  return slot;
}

BankLevels::Slot& BankLevels::add_slot(std::span<const Flow* const> flows, Turn turn) {
  const auto index = static_cast<int>(slots_.size());
  Slot& slot = slots_.emplace_back(Slot{.bytes = std::vector<double>(banks_)});
  for (const Flow* flow : flows) {
    for (const Transfer& transfer : flow->transfers()) {
      const int cell = flow->queue_cell(transfer);
      if (turn.count > 1 && turn_of(*flow, cell) != turn.index) continue;
      const int buffer = buffers_.index_of(*flow->queue, cell);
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
void BankLevels::deal_out() {
  std::vector<int> order;
  std::vector<double> heaviest(buffers_.size());
  for (int buffer = 0; buffer < buffers_.size(); ++buffer) {
    if (is_movable(buffer)) order.push_back(buffer);
    if (buffers_[buffer].in_peer_window) carry(buffer, 0, 1);
    for (const Touch& touch : touches_[buffer]) {
      if (slots_[touch.slot].is_burst || slots_[touch.slot].weight < 1) continue;
      heaviest[buffer] = std::max(heaviest[buffer], touch.bytes / slots_[touch.slot].floor);
    }
  }
  // A buffer that takes much of a bank must choose while there is still room for it.
  const auto bulk = [this](int buffer) {
    constexpr int kShares = 8;
    return buffers_[buffer].size.count * kShares /
           std::max<std::int64_t>(1, occupancy_.back().room.count);
  };
  std::ranges::stable_sort(order, std::greater(),
                           [&](int buffer) { return std::pair(bulk(buffer), heaviest[buffer]); });
  std::vector<int> banks(banks_);
  std::iota(banks.begin(), banks.end(), 0);
  for (const int buffer : order) {
    const int best = std::ranges::min(banks, {}, [&](int bank) {
      const Occupancy& held = occupancy_[occupancy_index(buffer, bank)];
      return std::tuple(!has_room(buffer, bank), added_strain(buffer, bank),
                        held.total - held.room);
    });
    carry(buffer, best, 1);
    hold(buffer, best, 1);
    buffers_.assign_bank(buffer, best);
  }
}

/// Moves a buffer off the slot's fullest bank, or trades it for one elsewhere, if that lowers
/// the strain of all slots together.
bool BankLevels::relieve(const Slot& slot) {
  const auto fullest = static_cast<int>(std::ranges::max_element(slot.bytes) - slot.bytes.begin());
  if (slot.bytes[fullest] <= (slot.is_burst ? 1 + kRounding : kIdleEnough) * slot.floor)
    return false;
  double best_change = -kRounding * slot.strain(slot.bytes[fullest]);
  std::vector<Move> best;
  for (const int buffer : slot.buffers) {
    if (buffers_[buffer].bank != fullest || !is_movable(buffer)) continue;
    for (int bank = 0; bank < banks_; ++bank) {
      if (bank == fullest || !has_room(buffer, bank)) continue;
      const double moved = strain_of_shift(buffer, fullest, bank);
      shift(buffer, fullest, bank);
      if (moved < best_change)
        std::tie(best_change, best) = std::pair(moved, std::vector<Move>{{buffer, bank}});
      for (const int other : slot.buffers) {
        if (buffers_[other].bank != bank || !is_movable(other)) continue;
        const double traded = moved + strain_of_shift(other, bank, fullest);
        if (traded >= best_change || !has_room(other, fullest)) continue;
        best_change = traded;
        best = {{buffer, bank}, {other, fullest}};
      }
      shift(buffer, bank, fullest);
    }
  }
  force(best);
  return !best.empty();
}

/// Moves the buffer's traffic alone.
void BankLevels::shift(int buffer, int from, int to) {
  carry(buffer, from, -1);
  carry(buffer, to, 1);
}

double BankLevels::strain_of_shift(int buffer, int from, int to) const {
  double change = 0;
  for (const auto [index, bytes] : touches_[buffer]) {
    const Slot& slot = slots_[index];
    change += (slot.strain(slot.bytes[to] + bytes) - slot.strain(slot.bytes[to])) -
              (slot.strain(slot.bytes[from]) - slot.strain(slot.bytes[from] - bytes));
  }
  return change;
}

double BankLevels::added_strain(int buffer, int bank) const {
  double added = 0;
  for (const Touch& touch : touches_[buffer]) {
    const Slot& slot = slots_[touch.slot];
    const double before = slot.bytes[bank];
    added += slot.strain(before + touch.bytes) - slot.strain(before);
  }
  return added;
}

void BankLevels::carry(int buffer, int bank, int sign) {
  for (const Touch& touch : touches_[buffer]) slots_[touch.slot].bytes[bank] += sign * touch.bytes;
}

std::size_t BankLevels::occupancy_index(int buffer, int bank) const {
  return (static_cast<std::size_t>(buffers_[buffer].queue->device) * banks_) + bank;
}

void BankLevels::hold(int buffer, int bank, int sign) {
  const QueueBuffer& held = buffers_[buffer];
  Occupancy& occupancy = occupancy_[occupancy_index(buffer, bank)];
  occupancy.total += held.size * sign;
  if (held.life == buffers_.always()) {
    occupancy.permanent += held.size * sign;
    return;
  }
  for (int step = held.life.begin; step < held.life.end; ++step) {
    occupancy.by_step[step] += held.size * sign;
  }
}

bool BankLevels::has_room(int buffer, int bank) const {
  const QueueBuffer& held = buffers_[buffer];
  const Occupancy& occupancy = occupancy_[occupancy_index(buffer, bank)];
  if (occupancy.total + held.size <= occupancy.room) return true;
  const auto steps = occupancy.by_step.begin();
  const Bytes peak = *std::max_element(steps + held.life.begin, steps + held.life.end);
  return occupancy.permanent + peak + held.size <= occupancy.room;
}

void BankLevels::force(std::span<const Move> moves) {
  for (const auto [buffer, bank] : moves) {
    const int from = buffers_[buffer].bank;
    carry(buffer, from, -1);
    hold(buffer, from, -1);
    carry(buffer, bank, 1);
    hold(buffer, bank, 1);
    buffers_.assign_bank(buffer, bank);
  }
}

bool BankLevels::try_moves(std::span<const Move> moves) {
  std::vector<Move> back;
  bool allowed = true;
  for (const Move& move : moves) {
    const int from = buffers_[move.buffer].bank;
    if (from == move.bank) continue;
    allowed = allowed && is_movable(move.buffer) && has_room(move.buffer, move.bank);
    if (!allowed) break;
    back.push_back({move.buffer, from});
    force({&move, 1});
  }
  for (const Move& move : back) {
    const int bank = buffers_[move.buffer].bank;
    allowed = allowed && std::ranges::all_of(touches_[move.buffer], [&](const Touch& touch) {
                return slots_[touch.slot].bytes[bank] <= slots_[touch.slot].allowance;
              });
  }
  if (!allowed) force(back);
  return allowed;
}

}  // namespace tw
