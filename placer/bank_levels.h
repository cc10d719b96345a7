#pragma once

#include <span>
#include <vector>

#include "placer/epoch_traffic.h"
#include "placer/queue_buffers.h"
#include "support/monitor.h"

namespace tw {

/// Gives each DRAM buffer a bank, so that every epoch's traffic is level, and keeps it so while
/// buffers move for other reasons.
class BankLevels {
 public:
  BankLevels(QueueBuffers& buffers, std::span<const EpochTraffic> epochs, const Target& target,
             const Monitor& monitor);

  struct Move {
    int buffer = 0;
    int bank = 0;
  };
  /// Makes all of `moves`, unless a bank would overflow or slow some epoch down.
  bool try_moves(std::span<const Move> moves);
  /// Makes them without asking: for going back to an earlier state.
  void force(std::span<const Move> moves);

  [[nodiscard]] int bank_count() const { return banks_; }
  /// False for a buffer in host memory or in the peer window.
  [[nodiscard]] bool is_movable(int buffer) const;

 private:
  /// One chip's banks in one phase of one epoch, or in one burst of its fill.
  struct Slot {
    double weight = 1;     // How often the phase comes round.
    double floor = 0;      // The bytes of a bank that the phase's time allows anyway.
    double allowance = 0;  // The most bytes that a bank may take on.
    std::vector<double> bytes;
    std::vector<int> buffers;
    bool is_burst = false;

    /// A smooth stand-in for the time of the fullest bank. For a phase it is steep enough for
    /// that one to dominate, and to outweigh every burst.
    [[nodiscard]] double strain(double load) const;
  };
  struct Touch {
    int slot = 0;
    double bytes = 0;
  };
  /// The bytes that one bank holds.
  struct Occupancy {
    Bytes room;
    Bytes total;                 // Regardless of lifetimes.
    Bytes permanent;             // Of the buffers that are never freed.
    std::vector<Bytes> by_step;  // Of the others.
  };

  void add_slots(const EpochTraffic& epoch, Phase phase, const Target& target);
  void add_bursts(std::span<const Flow* const> flows, int inputs);
  /// Each of `flows` has `count` turns, or else `count` is 1. See `turns_of`.
  struct Turn {
    int index = 0;
    int count = 1;
  };
  Slot& add_burst(std::span<const Flow* const> flows, Turn turn);
  Slot& add_slot(std::span<const Flow* const> flows, Turn turn);
  void deal_out();
  bool relieve(const Slot& slot);
  void shift(int buffer, int from, int to);
  [[nodiscard]] double strain_of_shift(int buffer, int from, int to) const;
  [[nodiscard]] double added_strain(int buffer, int bank) const;
  void carry(int buffer, int bank, int sign);
  void hold(int buffer, int bank, int sign);
  [[nodiscard]] bool has_room(int buffer, int bank) const;
  [[nodiscard]] std::size_t occupancy_index(int buffer, int bank) const;

  QueueBuffers& buffers_;
  int banks_;
  std::vector<Slot> slots_;
  std::vector<std::vector<Touch>> touches_;  // By buffer.
  std::vector<Occupancy> occupancy_;         // By chip, then bank.
};

}  // namespace tw
