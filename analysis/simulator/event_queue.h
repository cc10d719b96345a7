#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <queue>
#include <tuple>
#include <vector>

namespace tw::sim {

struct Event {
  enum class Kind : std::uint8_t { worked, sent, arrived };
  double time = 0;  ///< No earlier than that of the last event taken.
  int actor = 0;    ///< A core or a pipe.
  Kind kind = Kind::worked;
  std::uint32_t tiles = 0;
};

/// Gives events earliest first, and those of one time in the order in which they came. Nearly all
/// are due soon, so they go on a wheel with a slot for each cycle; only the rest pay for a heap.
class EventQueue {
 public:
  EventQueue() : lasts_(kSlots) {}

  [[nodiscard]] bool empty() const { return on_wheel_ == 0 && later_.empty(); }

  void push(const Event& event) {
    if (event.time >= horizon_) return later_.push({event, ++pushed_later_});
    const int node = new_node(event);
    const auto slot = static_cast<std::size_t>(static_cast<std::int64_t>(event.time)) % kSlots;
    std::uint64_t& word = in_use_[slot / kWordBits];
    const std::uint64_t bit = std::uint64_t{1} << (slot % kWordBits);
    int& last = lasts_[slot];
    ++on_wheel_;
    if ((word & bit) == 0) {
      word |= bit;
      last = nodes_[node].next = node;
      return;
    }
    int before = last;
    if (nodes_[last].event.time <= event.time) {
      last = node;
    } else {
      while (nodes_[nodes_[before].next].event.time <= event.time) before = nodes_[before].next;
    }
    nodes_[node].next = nodes_[before].next;
    nodes_[before].next = node;
  }

  Event pop() {
    if (on_wheel_ == 0) return pop_later();
    const std::size_t slot = first_slot();
    const int last = lasts_[slot];
    const int first = nodes_[last].next;
    const Event event = nodes_[first].event;
    if (!later_.empty() && later_.top().event.time <= event.time) return pop_later();
    nodes_[last].next = nodes_[first].next;
    in_use_[slot / kWordBits] ^= std::uint64_t{first == last ? 1U : 0U} << (slot % kWordBits);
    nodes_[first].next = unused_;
    unused_ = first;
    --on_wheel_;
    slot_ = slot;
    horizon_ = horizon_after(event.time);
    return event;
  }

 private:
  static constexpr std::size_t kSlots = 8192;
  static constexpr std::size_t kWordBits = 64;
  static constexpr int kNoNode = -1;
  /// Beyond this a double hardly tells cycles apart, and the wheel is not used.
  static constexpr double kLastWheelTime = 0x1p51;

  static double horizon_after(double time) { return std::min(time + (kSlots - 2), kLastWheelTime); }

  /// A slot's events form a ring, in order.
  struct Node {
    Event event;
    int next = kNoNode;
  };
  struct Later {
    Event event;
    std::int64_t number = 0;

    bool operator<(const Later& other) const {
      return std::tie(other.event.time, other.number) < std::tie(event.time, number);
    }
  };

  int new_node(const Event& event) {
    if (unused_ == kNoNode) {
      unused_ = static_cast<int>(nodes_.size());
      nodes_.emplace_back();
    }
    const int node = unused_;
    unused_ = nodes_[node].next;
    nodes_[node].event = event;
    return node;
  }

  [[nodiscard]] std::size_t first_slot() const {
    std::size_t index = slot_ / kWordBits;
    std::uint64_t word = in_use_[index] & (~std::uint64_t{0} << (slot_ % kWordBits));
    while (word == 0) {
      index = (index + 1) % in_use_.size();
      word = in_use_[index];
    }
    return (index * kWordBits) + std::countr_zero(word);
  }

  Event pop_later() {
    const Event event = later_.top().event;
    later_.pop();
    slot_ = static_cast<std::size_t>(std::min(event.time, kLastWheelTime)) % kSlots;
    horizon_ = horizon_after(event.time);
    return event;
  }

  std::vector<Node> nodes_;
  int unused_ = kNoNode;
  std::vector<int> lasts_;  // By slot: its latest event, if it is in use.
  std::array<std::uint64_t, kSlots / kWordBits> in_use_{};
  std::size_t slot_ = 0;  // Of the last event taken.
  double horizon_ = horizon_after(0);
  std::int64_t on_wheel_ = 0;
  std::priority_queue<Later> later_;
  std::int64_t pushed_later_ = 0;
};

}  // namespace tw::sim
