#pragma once

#include <cstdint>
#include <vector>

#include "arch/target.h"
#include "cost/traffic/route_cache.h"
#include "ir/epoch.h"
#include "ir/ops/model.h"

namespace tw {

/// The tiles that go from one cell of a producer to one cell of its consumer, for each input.
/// Cells are numbered row-major over the logical grid.
struct Transfer {
  int from = 0;
  int to = 0;
  std::int64_t tiles = 0;
};

/// What one operand moves.
struct OperandTraffic {
  /// With a multicast, `to` is the cell that gathers the tiles and sends them on to the rest of its
  /// row or column.
  std::vector<Transfer> transfers;
  Multicast multicast = Multicast::none;
  std::int64_t tiles_into_core = 0;  ///< For each input, into each core.
  std::int64_t run_tiles = 1;        ///< The typical number of tiles that travel as one piece.
  std::int64_t tiles_from_core = 0;  ///< For each input, out of the busiest core or buffer.
  int fan_in = 1;                    ///< The most cores or buffers that one stream reads.
  int fan_out = 1;                   ///< The most streams that read one core or buffer.
  std::int64_t repeats = 1;          ///< How often a stream sends the same tiles in one pass.
  /// The largest share of its turn for which a reader keeps one core of the producer: from the
  /// first tile that it takes of that core to the last.
  double hold = 0;
  /// True for a prologue that every core holds whole. It moves once for the whole epoch, and
  /// `transfers` counts that one time.
  bool once = false;
  /// True when `from` is a cell of the consumer itself: a prologue spread over its cores.
  bool from_own_cores = false;
};

/// The edge must be free of `edge_problems`. The reference lives as long as `cache`.
[[nodiscard]] const OperandTraffic& operand_traffic(const EpochOp& consumer, int operand,
                                                    const Target& target, RouteCache& cache);

/// The same for the way from `producer` into a queue. It is empty for an untilized output.
[[nodiscard]] const OperandTraffic& sink_traffic(const EpochOp& producer, const Queue& queue,
                                                 RouteCache& cache);

/// A packer streams its tiles only when every reader takes them as they are made. Otherwise the
/// firmware scatters half of the buffer at a time, to all readers in step.
[[nodiscard]] bool scatters(const Epoch& epoch, const EpochOp& op, RouteCache& cache);

/// The cell of `op` that stands for cell `scan_cell` of `scan`: the one that sends its multicast.
[[nodiscard]] int receiving_cell(const Op& op, const OperandScan& scan, int scan_cell);

}  // namespace tw
