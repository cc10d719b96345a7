#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "backends/buda/streams/dram_reads.h"
#include "backends/buda/streams/streams.h"
#include "cost/traffic/flat_rows.h"
#include "support/arithmetic.h"

namespace tw {
namespace {

/// What each of the cores that hold a spread prologue holds.
std::int64_t spread_share(const OperandReader& reader) {
  const std::int64_t tiles = reader.edge.scan.tiles_per_cell();
  return tiles / spread_cores(tiles, reader.op->op->blocking.grid.rows);
}

/// The piece in which every reader reads a queue. None is larger than a reader's buffer.
std::int64_t queue_piece(std::span<const OperandReader> readers) {
  std::int64_t piece = readers.front().edge.window_tiles();
  for (const OperandReader& reader : readers) {
    if (reader.map == nullptr) continue;
    if (reader.delivery == Delivery::held_spread) {
      piece = std::gcd(std::gcd(piece, reader.map->spread_piece), spread_share(reader));
      continue;
    }
    piece = reader.map->padded ? 1 : std::gcd(piece, reader.map->piece);
    if (reader.buffer_tiles < piece) piece = std::gcd(piece, reader.buffer_tiles);
  }
  return largest_dram_piece(piece, readers.front().tile);
}

void add_dram_reader(CoreLoad& core, const DramRead& read, std::int64_t buffers,
                     std::int64_t addresses, Unrolling unrolling) {
  const DramBuffer buffer = dram_buffer(read);
  core.l1.pipes += read.tile * (buffer.tiles - (buffer.is_input_buffer ? read.input_buffer : 0));
  core.needs_phase_of(buffer.phase_unit);
  core.add_dram_stream(buffers, addresses);
  ++core.dram_reads;
  core.dram_buffers += static_cast<int>(buffers);
  if (buffer.is_input_buffer) return;
  core.add_plain_stream(read.pass, unrolling);
  core.multicasts += read.multicast ? 1 : 0;
  ++(read.multicast ? core.gathers.multicasts : core.extra_streams);
}

DramRead read_of(const OperandReader& reader) {
  return {.tile = reader.tile,
          .granule = reader.granule,
          .input_buffer = reader.buffer_tiles,
          .asked = reader.op->op->operands[reader.operand].dram_io_tiles,
          .multicast = reader.multicasts()};
}

void add_flat_reads(const OperandReader& reader) {
  const Op& op = *reader.op->op;
  const Queue& queue = *reader.op->sources.front().queue;
  const FlatRows flat = flat_rows(*reader.op);
  if (flat.units() < 1) return;
  const bool embeds = op.kind.role(0).is_lookup();
  DramRead read = read_of(reader);
  read.multicast = false;
  read.piece = embeds && flat.rows < queue.tile.rows ? 1 : queue.tile.rows;
  const std::int64_t rows =
      embeds ? flat.rows : flat.rows * (op.blocking.grid / queue.blocking.grid).rows;
  read.entry = rows * queue.blocking.mblock.cols;
  // A list of rows that repeats for each column is folded like any other pipe.
  const bool repeats = embeds || (queue.blocking.t == 1 && flat.rows == reader.granule) ||
                       (queue.blocking.t == 1 && queue.blocking.order == UblockOrder::c);
  read.pass = folded_tiles({.tiles = flat.units(), .period = repeats ? flat.rows : flat.units()}, 1,
                           reader.granule);
  const std::int64_t step = !embeds                         ? read.pass
                            : flat.rows > queue.tile.area() ? std::gcd(flat.rows, queue.tile.area())
                                                            : flat.rows;
  read.common = std::gcd(phase_capacity(reader.granule, 1), step);
  const Unrolling unrolling{1, input_count_of(*reader.op) * flat.units() / read.pass};
  // Evenly spaced rows take three entries for each tile's height, at most.
  const std::int64_t addresses = embeds ? read.pass : 3 * ceil_div(flat.rows, queue.tile.rows);
  for (CoreLoad& core : reader.cores) {
    add_dram_reader(core, read, 1, addresses, unrolling);
    plan_pipe(core, true, flat.units(), false);
  }
  reader.add_input_buffers(read.pass, unrolling);
}

/// A queue that is read again for every input.
void add_streamed_reads(std::span<const OperandReader> readers, std::int64_t piece,
                        RouteCache& cache) {
  std::int64_t granule = 0;
  std::int64_t common = 0;
  std::vector<int> pipes_of_cell(readers.front().edge.source.grid.area());
  for (const OperandReader& reader : readers) {
    if (reader.map == nullptr) continue;
    granule = std::gcd(granule, reader.granule);
    for (const TilePipe& pipe : reader.map->pipes) {
      common = std::gcd(common, folded_tiles(pipe, piece, reader.granule));
      for (const Feed& feed : pipe.feeds) {
        if (feed.cell >= 0) ++pipes_of_cell[feed.cell];
      }
    }
  }
  for (const OperandReader& reader : readers) {
    if (reader.map == nullptr) {
      add_flat_reads(reader);
      continue;
    }
    reader.cores.front().unread |= std::ranges::count(pipes_of_cell, 0) > 0;
    DramRead read = read_of(reader);
    read.piece = piece;
    read.common = std::gcd(common, phase_capacity(granule, 1));
    read.entry = reader.edge.source.tiles_per_cell();
    read.grows = !reader.op->op->kind.role(reader.operand).is_lookup();
    std::int64_t longest = 1;
    Unrolling unrolling;
    for (const TilePipe& pipe : reader.map->pipes) {
      read.pass = folded_tiles(pipe, piece, reader.granule);
      longest = std::max(longest, read.pass);
      unrolling.most = input_count_of(*reader.op) * pipe.tiles / read.pass;
      CoreLoad& core = reader.receiver(pipe.stops.front().cell);
      add_dram_reader(core, read, std::ssize(pipe.feeds),
                      read_list_length(reader.edge, pipe, read.pass, piece, cache), unrolling);
      const bool gathers = !pipe.ascends(piece);
      plan_pipe(core, gathers, pipe.tiles / piece, read.multicast);
      core.planned_streams += gathers ? 0 : 1;
      for (const Feed& feed : pipe.feeds) {
        if (feed.cell >= 0)
          core.dram_readers = std::max(core.dram_readers, pipes_of_cell[feed.cell]);
      }
    }
    reader.add_input_buffers(longest, unrolling);
  }
}

/// Loads `tiles` of `pipe` into `core` before the first input.
void add_load(CoreLoad& core, const OperandReader& reader, const TilePipe& pipe, std::int64_t tiles,
              std::int64_t piece) {
  const std::int64_t pieces = ceil_div(tiles, piece);
  core.l1.resident += reader.tile * tiles;
  core.add_stream(1, overlay::kWholePhase,
                  {1, input_count_of(*reader.op) * ceil_div(pipe.tiles, tiles)});
  core.add_dram_stream(std::min(std::ssize(pipe.feeds), pieces), pieces);
  core.needs_phase_of(tiles);
  plan_pipe(core, pieces > 1 && !pipe.ascends(piece), pieces, false);
}

void add_whole_prologue(const OperandReader& reader, std::int64_t piece) {
  const int cols = reader.op->op->blocking.grid.cols;
  for (int cell = 0; cell < std::ssize(reader.cores); ++cell) {
    int scan_cell = cell;
    if (reader.scan.multicast == Multicast::along_row) scan_cell = cell / cols;
    if (reader.scan.multicast == Multicast::along_column) scan_cell = cell % cols;
    const TilePipe& pipe = reader.map->pipes[scan_cell];
    add_load(reader.cores[cell], reader, pipe, folded_tiles(pipe, piece, reader.granule), piece);
  }
}

void add_spread_prologue(const OperandReader& reader, std::int64_t piece) {
  const std::int64_t share = spread_share(reader);
  const std::int64_t holders = reader.edge.scan.tiles_per_cell() / share;
  const int cols = reader.op->op->blocking.grid.cols;
  if (holders == 1) {
    add_whole_prologue(reader, piece);
    for (int col = 0; col < cols; ++col) {
      ++reader.cores[col].planned_streams;
      plan_pipe(reader.receiver(col), false, 1, reader.multicasts());
    }
    return;
  }
  const Unrolling unrolling{1, input_count_of(*reader.op)};
  for (int col = 0; col < cols; ++col) {
    for (std::int64_t row = 0; row < holders; ++row) {
      CoreLoad& core = reader.cores[(row * cols) + col];
      add_load(core, reader, reader.map->pipes[col], share, piece);
      ++core.extra_streams;
      ++core.planned_streams;
    }
    CoreLoad& core = reader.receiver(col);
    add_gather(core, holders, holders, share * holders, reader.tile, unrolling);
    ++core.multicasts;
    plan_pipe(core, true, holders, true);
  }
  reader.add_input_buffers(share * holders, unrolling);
}

}  // namespace

void add_queue_reads(std::span<const OperandReader> readers, RouteCache& cache) {
  const std::int64_t piece = queue_piece(readers);
  if (readers.front().delivery == Delivery::from_queue) {
    add_streamed_reads(readers, piece, cache);
    return;
  }
  // Each op has its own copy of a prologue, which its operands share.
  std::vector<int> forks;
  const EpochOp* holder = nullptr;
  for (const OperandReader& reader : readers) {
    if (reader.map == nullptr) continue;
    reader.cores.front().unread |= !reader.map->reads_every_cell;
    if (reader.delivery == Delivery::held_whole) {
      add_whole_prologue(reader, piece);
    } else if (reader.delivery == Delivery::held_spread) {
      add_spread_prologue(reader, piece);
    } else {
      if (std::exchange(holder, reader.op) != reader.op)
        forks.assign(reader.edge.source.grid.area(), 0);
      add_pipes_from_l1({.piece = piece, .passes = input_count_of(*reader.op), .held_forks = forks},
                        reader);
    }
  }
}

}  // namespace tw
