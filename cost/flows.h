#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "arch/target.h"
#include "cost/traffic/traffic.h"
#include "ir/epoch.h"

namespace tw {

/// The tiles of one edge: an op's operand, or its output on the way to one queue. It holds no
/// positions, and so stays true while ops and buffers move.
struct Flow {
  static constexpr int kWrite = -1;

  const EpochOp* op = nullptr;  ///< The reader; for a write, the writer.
  int op_index = 0;
  int operand = kWrite;
  /// The op whose cores send the tiles, or null when they come from `queue`. That is the reader
  /// itself for a prologue spread over its cores, and another reader for a forked DRAM input.
  const EpochOp* sender = nullptr;
  const Queue* queue = nullptr;  ///< What is read from memory or written to it.
  Multicast multicast = Multicast::none;
  bool once = false;  ///< It moves once for the whole epoch, not for every input.
  double tile_bytes = 0;
  double cycles_per_tile = 0;      ///< In one stream, with nothing else in its way.
  std::int64_t tiles_by_core = 0;  ///< Into, or for a write out of, each of `op`'s cores.
  /// What a tile takes of the firmware of the core that sends it, and of the core that gathers it.
  /// Their other streams need the same.
  double sender_cycles_per_tile = 0;
  double gatherer_cycles_per_tile = 0;
  std::int64_t tiles_by_sender = 0;  ///< Out of the sender's busiest core.
  bool is_measured = true;           ///< Its time is no extrapolation.
  /// How many times as long it takes because those cores are served one after another.
  double turns = 1;

  std::span<const Transfer> cached_transfers;
  std::vector<Transfer> own_transfers;

  [[nodiscard]] std::span<const Transfer> transfers() const {
    return own_transfers.empty() ? cached_transfers : own_transfers;
  }
  [[nodiscard]] bool is_write() const { return operand == kWrite; }
  /// In Epoch::ops; -1 without a sender.
  [[nodiscard]] int sender_index() const {
    return sender != nullptr ? op_index + static_cast<int>(sender - op) : -1;
  }
  [[nodiscard]] double bytes_of(const Transfer& transfer) const {
    return static_cast<double>(transfer.tiles) * tile_bytes;
  }
  [[nodiscard]] double bytes_by_core() const {
    return static_cast<double>(tiles_by_core) * tile_bytes;
  }
  /// The cell of `queue` that `transfer` touches.
  [[nodiscard]] int queue_cell(const Transfer& transfer) const {
    return is_write() ? transfer.to : transfer.from;
  }
  /// The source cell at which the pipe into cell `to` begins.
  [[nodiscard]] int first_source(int to) const;
  /// The time until all of `op`'s cores are served.
  [[nodiscard]] double stream_cycles() const {
    return static_cast<double>(tiles_by_core) * turns * cycles_per_tile;
  }
  /// The time until one of them is.
  [[nodiscard]] double turn_cycles() const { return stream_cycles() / turns; }
};

/// Op by op: a flow for each operand, then for each queue that it writes. A prologue that is
/// spread over the reader's cores has a second flow, which loads it `once`. The flows point into
/// `epoch` and `cache`.
[[nodiscard]] std::vector<Flow> epoch_flows(const Epoch& epoch, const Target& target,
                                            RouteCache& cache);

/// For each input, on an op's busiest core.
struct FirmwareLoad {
  double sending = 0;  ///< Of its output, and of the resident weights that it holds.
  double gathering = 0;

  [[nodiscard]] double cycles() const { return std::max(sending, gathering); }
  /// For people: of the longer one.
  [[nodiscard]] std::string name(const Op& op) const {
    return (sending >= gathering ? "the streams out of " : "the gathers into ") + op.name;
  }
};

/// By op.
[[nodiscard]] std::vector<FirmwareLoad> firmware_loads(const Epoch& epoch,
                                                       std::span<const Flow> flows);

}  // namespace tw
