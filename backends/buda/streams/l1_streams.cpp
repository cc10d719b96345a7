#include <algorithm>
#include <numeric>
#include <vector>

#include "backends/buda/limits.h"
#include "backends/buda/streams/dram_reads.h"
#include "backends/buda/streams/streams.h"
#include "cost/traffic/traffic.h"
#include "support/arithmetic.h"

namespace tw {
namespace {

/// One pipe as the backend writes it out.
struct Written {
  std::int64_t tiles = 0;
  std::int64_t folds = 1;
  std::int64_t stops = 1;  ///< Those that take tiles from the source.
  bool stacked = false;
  bool gathers = false;
  Unrolling unrolling;
};

void add_sending_stream(CoreLoad& core, const Sender& sender, const Feed& feed,
                        const Written& pipe) {
  if (!sender.scatters) {
    core.add_plain_stream(std::max<std::int64_t>(sender.fifo_tiles, feed.tiles), pipe.unrolling);
    return;
  }
  const std::int64_t copies = pipe.stops * sender.halves;
  const std::int64_t runs = ceil_div(feed.runs, pipe.folds);
  const std::int64_t turns =
      pipe.gathers ? ceil_div(feed.turns, pipe.folds) : most_phases(pipe.tiles);
  const std::int64_t run_bytes = overlay::kRunPhase + (pipe.stacked ? overlay::kStackedPhase : 0) +
                                 (sender.cores.empty() ? overlay::kProloguePhase : 0);
  core.add_stream(
      runs * copies,
      ((runs * run_bytes) + (std::min(turns, runs) * overlay::kNewDestination)) * copies,
      pipe.unrolling);
  core.fixed_bytes += (pipe.stops * overlay::kStop) + (overlay::kStreamEnds * (sender.halves - 1));
}

/// Padding is a buffer of one piece on the core that gathers it.
void add_padding(CoreLoad& core, const OperandReader& reader, std::int64_t piece,
                 std::int64_t phases, Unrolling unrolling) {
  core.l1.pipes += reader.tile * piece;
  ++core.extra_streams;
  core.add_stream(phases, phases * (overlay::kRunPhase + overlay::kNewDestination), unrolling);
  core.add_dram_stream(1, 0);
}

/// A unicast whose sources all lie on one core is put together there, and not at its receiver.
CoreLoad* sending_home(const Sender& sender, const OperandReader& reader, const TilePipe& pipe) {
  if (reader.multicasts() || pipe.passes_per_stop > 1) return nullptr;
  const Extent grid = reader.op->op->blocking.grid;
  const int source_cols = reader.edge.source.grid.cols;
  const auto core_of = [&](const Feed& feed) -> CoreLoad* {
    if (feed.cell < 0) return nullptr;
    if (!sender.cores.empty()) return &sender.cores[feed.cell];
    return &reader.cores[(feed.cell / source_cols % grid.rows * grid.cols) +
                         (feed.cell % source_cols % grid.cols)];
  };
  CoreLoad* home = core_of(pipe.feeds.front());
  const bool shared =
      std::ranges::all_of(pipe.feeds, [&](const Feed& feed) { return core_of(feed) == home; });
  return shared ? home : nullptr;
}

/// The streams between a pipe's sources and the input buffers of one cell, which `visits` of its
/// stops go to. A pipe that comes back to a cell needs a plain relay to join its passes.
void add_junction(CoreLoad& core, const Sender& sender, const OperandReader& reader,
                  const TilePipe& pipe, const Written& written, std::int64_t visits, bool returns) {
  const auto sources = std::ssize(pipe.feeds);
  std::int64_t turns = 0;
  for (const Feed& feed : pipe.feeds) turns += ceil_div(feed.turns, written.folds);
  core.multicasts += reader.multicasts() ? 1 : 0;
  if (sources > 1 && !returns) {
    add_gather(core, sources, turns, written.tiles, reader.tile, written.unrolling);
  } else if (returns || reader.multicasts()) {
    core.l1.pipes +=
        reader.tile * (buda::kRelayTiles / std::min<std::int64_t>(sources, buda::kRelaysInGather));
    ++(reader.multicasts() ? core.gathers.multicasts : core.extra_streams);
    const std::int64_t phases = turns + most_phases(std::max(written.tiles, sender.fifo_tiles)) - 1;
    core.add_stream(turns * visits, phases * visits * overlay::kWholePhase, written.unrolling);
  }
}

void add_receiving_streams(const Sender& sender, const OperandReader& reader, const TilePipe& pipe,
                           const Written& written) {
  struct Visits {
    int cell = 0;
    std::int64_t all = 0;
    std::int64_t padding = 0;
  };
  std::vector<Visits> cells;
  for (std::size_t index = 0; index < pipe.stops.size(); index += pipe.passes_per_stop) {
    const Stop stop = pipe.stops[index];
    auto found = std::ranges::find(cells, stop.cell, &Visits::cell);
    if (found == cells.end()) found = cells.insert(found, {stop.cell});
    ++found->all;
    found->padding += stop.padding ? 1 : 0;
  }
  const bool returns = cells.size() < pipe.stops.size();
  const bool one_source = pipe.feeds.size() == 1;
  const std::int64_t pieces = pipe.tiles / sender.piece;
  const bool planned_gather =
      sender.cores.empty() ? !pipe.ascends(sender.piece)
                           : !one_source || (reader.multicasts() && pipe.period > sender.piece);
  const auto padding = std::ranges::find(pipe.feeds, -1, &Feed::cell);
  CoreLoad* home = sending_home(sender, reader, pipe);
  for (const Visits& visits : cells) {
    CoreLoad& core = home != nullptr ? *home : reader.receiver(visits.cell);
    add_junction(core, sender, reader, pipe, written, visits.all, returns);
    plan_pipe(core, planned_gather, pieces,
              reader.multicasts() || (written.stacked && !one_source));
    std::int64_t padding_phases = visits.padding * pieces;
    if (padding != pipe.feeds.end()) {
      padding_phases += (visits.all - visits.padding) * ceil_div(padding->runs, written.folds);
    }
    if (padding_phases > 0)
      add_padding(core, reader, sender.piece, padding_phases, written.unrolling);
  }
}

}  // namespace

CoreLoad& OperandReader::receiver(int scan_cell) const {
  return cores[receiving_cell(*op->op, scan, scan_cell)];
}

CoreLoad& OperandReader::holder(int queue_cell) const {
  const int cell = holder_of(*op, operand, queue_cell);

  if (!turned || operand > 1 || !op->op->kind.traits().multiplies) return cores[cell];
  // Turning a product reverses the rows in which each of its two operands is held.
  const Extent grid = op->op->blocking.grid;
  return cores[((grid.rows - 1 - (cell / grid.cols)) * grid.cols) + (cell % grid.cols)];
}

void OperandReader::add_input_buffers(std::int64_t pass, Unrolling unrolling,
                                      std::int64_t visits) const {
  for (CoreLoad& core : cores) {
    core.l1.inputs += tile * buffer_tiles;
    core.add_plain_stream(pass, unrolling, visits);
    core.needs_phase_of(granule);
  }
}

void plan_pipe(CoreLoad& core, bool gathers, std::int64_t pieces, bool multicasts) {
  core.planned_multicasts += multicasts ? 1 : 0;
  if (gathers) {
    core.planned_gathers.add(pieces);
  } else if (multicasts) {
    ++core.planned_gathers.multicasts;
  }
}

void add_gather(CoreLoad& core, std::int64_t sources, std::int64_t turns, std::int64_t tiles,
                Bytes tile, Unrolling unrolling) {
  core.gathers.add(sources);
  core.l1.pipes += tile * buda::kRelayTiles;
  core.smallest_gathered_tile = std::min(core.smallest_gathered_tile, tile);
  // Each turn is a phase of one relay, and one of the stream that takes from the relays.
  core.add_stream(2 * turns, 2 * (turns + most_phases(tiles)) * overlay::kRelayPhase, unrolling);
  core.fixed_bytes += std::min<std::int64_t>(sources, buda::kRelaysInGather) *
                      (overlay::kStream + overlay::kStreamEnds);
}

void add_pipes_from_l1(const Sender& sender, const OperandReader& reader) {
  const bool from_op = !sender.cores.empty();

  std::int64_t pass = sender.fifo_tiles;
  std::int64_t visits = 1;
  Unrolling input_unrolling;
  for (const TilePipe& pipe : reader.map->pipes) {
    Written written{
        .tiles = sender.scatters ? folded_tiles(pipe, sender.piece, reader.granule) : pipe.tiles,
        .stops = std::ranges::count(pipe.stops, false, &Stop::padding) / pipe.passes_per_stop,
        .stacked = pipe.stops.size() > 1,
        .gathers = pipe.feeds.size() > 1};
    written.folds = pipe.tiles / written.tiles;
    written.unrolling = {sender.forced_unrolling, sender.passes * written.folds};
    for (const Feed& feed : pipe.feeds) {
      if (feed.cell < 0) continue;
      CoreLoad& core = from_op ? sender.cores[feed.cell] : reader.holder(feed.cell);
      add_sending_stream(core, sender, feed, written);
      if (from_op) {
        ++core.forks;
        continue;
      }
      const int forks = ++sender.held_forks[feed.cell];
      if (forks == 1) core.l1.resident += reader.tile * reader.edge.source.tiles_per_cell();
      ++core.extra_streams;
      // net2pipe counts one for the buffer, and one for each of several plain pipes from it.
      const int plain = !reader.multicasts() && pipe.ascends(sender.piece) ? 1 : 0;
      core.planned_streams += forks == 1 ? 1 : plain * (forks == 2 ? 2 : 1);
      core.fork_table = std::max(core.fork_table, forks - 1);
      core.add_dram_stream(1, 0);
    }
    add_receiving_streams(sender, reader, pipe, written);
    visits =
        std::ranges::count(pipe.stops, pipe.stops.front().cell, &Stop::cell) / pipe.passes_per_stop;
    pass = std::max(pass, written.tiles);
    input_unrolling = written.unrolling;
  }
  reader.add_input_buffers(pass, input_unrolling, visits);
}

void add_pipes_to_queue(const Sender& sender, const TileMap& map) {
  for (const TilePipe& pipe : map.pipes) {
    const Feed& feed = pipe.feeds.front();
    if (feed.cell < 0) continue;
    CoreLoad& core = sender.cores[feed.cell];
    add_sending_stream(
        core, sender, feed,
        {.tiles = pipe.tiles, .unrolling = {sender.forced_unrolling, sender.passes}});
    core.add_dram_stream(1, 0);
    ++core.forks;
    ++core.dram_writes;
    ++core.dram_buffers;
  }
}

}  // namespace tw
