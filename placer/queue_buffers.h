#pragma once

#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "arch/target.h"
#include "netlist/epochs.h"

namespace tw {

inline constexpr int kBufferAlignment = 32;

/// The steps [begin, end) in which a queue holds its addresses. Each `allocate_queue` instruction
/// begins a step.
struct Lifetime {
  int begin = 0;
  int end = 1;

  [[nodiscard]] bool overlaps(Lifetime other) const {
    return begin < other.end && other.begin < end;
  }
  bool operator==(const Lifetime&) const = default;
};

/// One cell of a queue's grid.
struct QueueBuffer {
  Queue* queue = nullptr;
  int cell = 0;
  Bytes size;  ///< Rounded up so that the next buffer is aligned.
  Lifetime life;
  /// The host or another chip writes straight into it over PCIe, which sees only the peer window of
  /// channel 0.
  bool in_peer_window = false;
  int bank = 0;  ///< Of DRAM, in which it should lie.

  [[nodiscard]] bool in_dram() const { return queue->memory == Memory::dram; }
};

/// The buffers of a netlist that need room. An alias needs none, and follows its owner.
class QueueBuffers {
 public:
  /// Gives every queue of `netlist` one allocation for each cell. `epochs` are its own.
  QueueBuffers(Netlist& netlist, std::span<const Epoch> epochs, const Target& target,
               const std::set<std::string>& in_window = {});

  [[nodiscard]] int size() const { return static_cast<int>(buffers_.size()); }
  [[nodiscard]] const QueueBuffer& operator[](int buffer) const { return buffers_[buffer]; }
  [[nodiscard]] int index_of(const Queue& queue, int cell) const;
  /// The lifetime of a queue that is never freed.
  [[nodiscard]] Lifetime always() const { return always_; }

  void assign(int buffer, Allocation allocation);
  /// Until it has an address, a buffer stands at the start of its bank.
  void assign_bank(int buffer, int bank);

 private:
  const DramSpec* dram_;
  std::vector<QueueBuffer> buffers_;
  std::unordered_map<const Queue*, int> first_buffer_;
  std::unordered_multimap<const Queue*, Queue*> aliases_;
  Lifetime always_;
};

}  // namespace tw
