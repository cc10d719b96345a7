#pragma once

#include <cstdint>
#include <span>

#include "backends/buda/streams/core_load.h"
#include "cost/kernel_buffers.h"
#include "cost/traffic/tile_map.h"

namespace tw {

/// One operand, with its tile map and the cores of the op that reads it.
struct OperandReader {
  const EpochOp* op = nullptr;
  int operand = 0;
  RoutedEdge edge;
  const TileMap* map = nullptr;  ///< Null for flat rows.
  OperandScan scan;
  Delivery delivery = Delivery::from_op;
  Bytes tile;
  std::int64_t granule = 1;
  std::int64_t buffer_tiles = 1;
  std::span<CoreLoad> cores;
  bool turned =
      false;  ///< Its op is taken to have the opposite `grid_transpose`; `scan` says so too.

  [[nodiscard]] bool multicasts() const { return op->op->blocking.grid != scan.blocking.grid; }
  /// The core that receives, and multicasts, what goes to `scan_cell`.
  [[nodiscard]] CoreLoad& receiver(int scan_cell) const;
  /// The core that holds `queue_cell` of a prologue that is held by cell.
  [[nodiscard]] CoreLoad& holder(int queue_cell) const;
  /// Gives every core its input buffer, which gets `pass` tiles on each of a pipe's `visits`.
  void add_input_buffers(std::int64_t pass, Unrolling unrolling, std::int64_t visits = 1) const;
};

/// A source in L1: an op's output buffer, or a prologue that is held by cell. All of its readers
/// share these figures, which is why one reader's blocks can raise another's cost.
struct Sender {
  std::int64_t piece = 1;
  bool scatters = true;     ///< Otherwise it is a plain FIFO.
  int halves = 1;           ///< Of its buffer; a scattering stream has its phases once for each.
  std::int64_t passes = 1;  ///< In the epoch.
  std::int64_t forced_unrolling = 1;
  std::int64_t fifo_tiles =
      0;                      ///< In one pass of a FIFO that nobody gathers; up to the whole epoch.
  std::span<CoreLoad> cores;  ///< Empty for a prologue.
  std::span<int> held_forks;  ///< For a prologue, the pipes so far from each of its cells.
};

/// Adds the streams that carry `reader`'s pipes from `sender`, at both ends.
void add_pipes_from_l1(const Sender& sender, const OperandReader& reader);
/// Adds the streams that write `map` to a queue.
void add_pipes_to_queue(const Sender& sender, const TileMap& map);
/// Adds what net2pipe plans for a pipe that reads from several places or goes to several cores.
void plan_pipe(CoreLoad& core, bool gathers, std::int64_t pieces, bool multicasts);
/// Adds the relays and the stream that gather `sources` in `turns` for each pass of `tiles`.
void add_gather(CoreLoad& core, std::int64_t sources, std::int64_t turns, std::int64_t tiles,
                Bytes tile, Unrolling unrolling);

/// Adds the streams of all `readers` of one queue, whichever way they get its tiles.
void add_queue_reads(std::span<const OperandReader> readers, RouteCache& cache);

}  // namespace tw
