#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace tw::sim {

struct Event {
  enum class Kind : std::uint8_t { worked, sent, arrived };
  double time = 0;  ///< Not negative.
  int actor = 0;    ///< A core or a pipe.
  Kind kind = Kind::worked;
  std::uint32_t tiles = 0;
};

/// Gives events earliest first, in a total order. The simulator spends much of its time here, so
/// an event is one integer, and the heap goes down without branching on it.
class EventQueue {
 public:
  [[nodiscard]] bool empty() const { return keys_.empty(); }

  void push(const Event& event) {
    const std::uint64_t source = (std::uint64_t{static_cast<std::uint32_t>(event.actor)} << 2U) |
                                 static_cast<std::uint64_t>(event.kind);
    keys_.emplace_back();
    rise(keys_.size() - 1,
         (Key{std::bit_cast<std::uint64_t>(event.time)} << 64U) | (source << 32U) | event.tiles);
  }

  Event pop() {
    const Key first = keys_.front();
    const std::size_t size = keys_.size() - 1;
    std::size_t hole = 0;
    for (std::size_t child = 1; child < size; child = (2 * hole) + 1) {
      child += static_cast<std::size_t>(keys_[child + 1] < keys_[child]);
      keys_[hole] = keys_[child];
      hole = child;
    }
    if (hole < size) rise(hole, keys_.back());
    keys_.pop_back();
    const auto source = static_cast<std::uint32_t>(first >> 32U);
    return {std::bit_cast<double>(static_cast<std::uint64_t>(first >> 64U)),
            static_cast<int>(source >> 2U), static_cast<Event::Kind>(source & 3U),
            static_cast<std::uint32_t>(first)};
  }

 private:
  /// The bits of a double that is not negative are in the order of its value.
  using Key = __uint128_t;

  void rise(std::size_t hole, Key key) {
    for (; hole > 0 && key < keys_[(hole - 1) / 2]; hole = (hole - 1) / 2) {
      keys_[hole] = keys_[(hole - 1) / 2];
    }
    keys_[hole] = key;
  }

  std::vector<Key> keys_;
};

}  // namespace tw::sim
