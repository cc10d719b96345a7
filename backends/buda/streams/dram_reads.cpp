#include "backends/buda/streams/dram_reads.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "backends/buda/limits.h"
#include "cost/kernel_buffers.h"
#include "cost/traffic/route_tables.h"
#include "support/hash.h"

namespace tw {
namespace {

/// The tiles that the stream asks DRAM for at a time.
std::int64_t read_tiles(const DramRead& read) {
  std::int64_t most = kDramRead.count / read.tile.count;
  if (read.asked > 0) most = std::min(most, read.asked);
  const std::int64_t pieces = std::lcm(read.common, read.piece) / read.piece;
  for (std::int64_t count = std::min(pieces, most / read.piece); count > 1; --count) {
    if (pieces % count == 0) return count * read.piece;
  }
  return read.piece;
}

Bytes direct_limit(const DramRead& read) {
  return read.asked > 0 ? read.tile * read.asked : buda::kDramDirectBuffer;
}

/// How many times `base` tiles the buffer holds: enough for reads to overlap, and if possible a
/// divisor of the phase.
std::int64_t growth(const DramRead& read, std::int64_t base, std::int64_t phase) {
  const Bytes size = read.tile * base;
  const auto divides_phase = [&](std::int64_t times) { return phase % (times * base) == 0; };
  std::int64_t times = 1;
  if (read.asked > 0) {
    times = std::clamp<std::int64_t>(read.asked / base, 1, buda::kPhaseTiles);
    while (times > 1 && !divides_phase(times)) --times;
  } else {
    while (size * (times + 1) < kDramRead &&
           !(size * times >= kDramRead / 2 && divides_phase(times))) {
      ++times;
    }
  }
  return times == 1 && size * 2 <= direct_limit(read) && divides_phase(2) ? 2 : times;
}

/// A stretch at the head of a list that repeats, each time further on by the same step.
struct Repeat {
  std::size_t length = 0;
  std::size_t copies = 0;  ///< After the first.
};

std::size_t copies_of(std::span<const Slot> list, std::size_t length) {
  const Slot step = list[length] - list[0];
  const std::size_t end = (list.size() / length * length) - length;
  for (std::size_t index = 0; index < end; ++index) {
    const Slot next = list[index + length];
    // The backend gives up on a stretch at a step backwards, which one to another buffer may be.
    if (next < list[index] || cell_of(next) != cell_of(list[index])) return 0;
    if (next - list[index] != step) return index / length;
  }
  return end / length;
}

/// The backend replaces repeats greedily, and stops at the first place where none starts.
std::int64_t compressed_length(std::span<const Slot> list) {
  constexpr std::size_t kShortestRepeat = 8;
  constexpr std::int64_t kLoopEntries = 2;
  std::int64_t entries = 0;
  // Far beyond any overlay, so an exact count is not worth its time.
  constexpr std::int64_t kHopeless = 1 << 15;
  while (entries < kHopeless) {
    Repeat best;
    for (std::size_t length = kShortestRepeat; 2 * length <= list.size(); ++length) {
      const std::size_t copies = copies_of(list, length);
      if (copies > 0 && copies * length >= best.copies * best.length) best = {length, copies};
      if (best.copies * best.length + length >= list.size()) break;
    }
    if (best.copies == 0) break;
    entries += static_cast<std::int64_t>(best.length) + kLoopEntries;
    list = list.subspan(best.length * (best.copies + 1));
  }
  return entries + std::ssize(list);
}

}  // namespace

std::int64_t largest_dram_piece(std::int64_t piece, Bytes tile) {
  std::int64_t tiles = std::clamp<std::int64_t>(buda::kDramPiece.count / tile.count, 1, piece);
  while (piece % tiles != 0) --tiles;
  return tiles;
}

std::int64_t folded_tiles(const TilePipe& pipe, std::int64_t piece, std::int64_t granule) {
  if (pipe.tiles / piece <= buda::kUnfoldedPieces) return pipe.tiles;
  const std::int64_t unit = std::lcm(std::lcm(pipe.period, piece), granule);
  if (pipe.tiles % unit != 0) return pipe.tiles;
  const std::int64_t repeats = pipe.tiles / unit;
  std::int64_t folded = pipe.tiles;
  for (std::int64_t units = 1; 2 * units <= repeats; ++units) {
    if (repeats % units != 0) continue;
    const std::int64_t pieces = units * unit / piece;
    if (pieces <= buda::kUnfoldedPieces || units == 1) folded = units * unit;
    if (2 * pieces >= buda::kUnfoldedPieces) break;
  }
  return folded;
}

std::int64_t phase_capacity(std::int64_t unit, std::int64_t preferred) {
  if (unit > buda::kPhaseTiles) return 0;
  if (preferred <= buda::kPhaseTiles && std::lcm(unit, preferred) <= buda::kPhaseTiles) {
    unit = std::lcm(unit, preferred);
  }
  return buda::kPhaseTiles / unit * unit;
}

DramBuffer dram_buffer(const DramRead& read) {
  const std::int64_t chunk = read_tiles(read);
  const std::int64_t merged = std::lcm(chunk, read.input_buffer);
  const bool direct =
      !read.multicast && (merged == read.input_buffer || read.tile * merged <= direct_limit(read));
  const bool long_pass = read.pass > buda::kPhaseTiles;
  const std::int64_t unit = direct ? read.input_buffer : read.granule;
  const std::int64_t phase = phase_capacity(long_pass ? unit : 1, read.entry);
  std::int64_t tiles = direct ? merged : chunk;
  if (read.grows || !direct) tiles *= growth(read, tiles, phase);
  return {tiles, direct, long_pass ? std::lcm(tiles, read.granule) : tiles};
}

std::int64_t read_list_length(const RoutedEdge& edge, const TilePipe& pipe, std::int64_t tiles,
                              std::int64_t piece, RouteCache& cache) {
  // Counting a short list at its full length costs a little of the overlay and saves a walk.
  constexpr std::int64_t kShortList = 512;
  if (tiles / piece <= kShortList) return tiles / piece;
  const int cell = pipe.stops.front().cell;
  const std::uint64_t key = Hasher().add(edge.digest(), cell, tiles, piece).digest();
  return RouteCache::Tables::remembered(cache.tables().read_lists, key, [&] {
    TileWalk walk(edge);
    std::vector<Slot> slots;
    list_pipe(edge, walk, cell, slots);
    std::vector<Slot> list;
    for (std::int64_t index = 0; index < tiles; index += piece) list.push_back(slots[index]);
    return compressed_length(list);
  });
}

}  // namespace tw
