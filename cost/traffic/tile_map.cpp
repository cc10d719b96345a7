#include "cost/traffic/tile_map.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace tw {
namespace {

/// Bounds the time and memory that one edge can take: 16 Gi elements.
constexpr double kMostTiles = 1 << 24;

/// In floating point, which no blocking overflows. 0 if a dimension is not positive.
double tiles_in(const Blocking& blocking) {
  double tiles = 1;
  for (const int side : {blocking.t, blocking.grid.rows, blocking.grid.cols, blocking.mblock.rows,
                         blocking.mblock.cols, blocking.ublock.rows, blocking.ublock.cols}) {
    tiles *= std::max(side, 0);
  }
  return tiles;
}

std::string to_string(TileShape shape) {
  return fmt::format("{}x{}x{}", shape.t, shape.rows, shape.cols);
}

std::optional<EdgeFault> tm_fault(const RoutedEdge& edge) {
  TileShape shape = edge.source.shape();
  bool padded = false;
  for (const Tm& tm : edge.tms) {
    const std::optional<TileShape> next = tm.factor > 0 ? shape_after(shape, tm) : std::nullopt;
    const bool repeats_slices = tm.kind == TmKind::broadcast && tm.axis == Axis::z && tm.factor > 1;
    if (!next || (repeats_slices && shape.t > 1)) {
      return EdgeFault{"tm-shape", fmt::format("{} does not apply to {} tiles (t x rows x columns)",
                                               tw::to_string(tm), to_string(shape))};
    }
    if (padded && !tm.is_slice() && !(tm.kind == TmKind::pad && &tm == &edge.tms.back())) {
      return EdgeFault{"tm-placement",
                       fmt::format("only slices may follow a pad, not {}", tw::to_string(tm))};
    }
    padded |= tm.kind == TmKind::pad;
    shape = *next;
  }
  if (shape == edge.scan.shape()) return std::nullopt;
  return EdgeFault{"shape-mismatch",
                   fmt::format("{} tiles (t x rows x columns) arrive where {} are read",
                               to_string(shape), to_string(edge.scan.shape()))};
}

std::optional<EdgeFault> structural_fault(const RoutedEdge& edge) {
  const double source = tiles_in(edge.source);
  const double scan = tiles_in(edge.scan);
  if (source == 0 || scan == 0 || edge.window < 1) {
    return EdgeFault{"shape-mismatch", "a dimension at one of its ends is not positive"};
  }
  const double tiles = std::max(source, scan) * std::max(edge.window / edge.source.t, 1);
  if (tiles > kMostTiles) {
    return EdgeFault{"edge-too-large",
                     fmt::format("it carries {:.0f} tiles at a time; at most {:.0f} are supported",
                                 tiles, kMostTiles)};
  }
  if (auto fault = tm_fault(edge)) return fault;
  if (edge.kernel_broadcast > 0 && !edge.kernel_broadcast_per_t &&
      (edge.source.t > 1 || edge.window > 1)) {
    return EdgeFault{
        "kernel-broadcast-source",
        fmt::format("a kernel broadcast that is not per t needs a source of one "
                    "slice, with buf_size_mb 1 or 2; this one has t = {} and buffers {}",
                    edge.source.t, edge.window)};
  }
  return std::nullopt;
}

std::int64_t period_of(const std::vector<Slot>& slots) {
  auto period = std::ssize(slots);
  const auto shorten_by = [&](std::int64_t prime) {
    while (period % prime == 0 &&
           std::equal(slots.begin() + (period / prime), slots.begin() + period, slots.begin())) {
      period /= prime;
    }
  };
  std::int64_t rest = period;
  for (std::int64_t prime = 2; prime * prime <= rest; ++prime) {
    if (rest % prime != 0) continue;
    while (rest % prime == 0) rest /= prime;
    shorten_by(prime);
  }
  if (rest > 1) shorten_by(rest);
  return period;
}

/// Boils each pipe's tiles down to a TilePipe, and keeps what all of them have in common.
class MapBuilder {
 public:
  explicit MapBuilder(const RoutedEdge& edge)
      : mblock_tiles_(edge.source.block().area()),
        window_tiles_(edge.window_tiles()),
        cells_(edge.source.grid.area() + 1) {
    map_.piece = map_.spread_piece = edge.window_tiles();
  }

  void add(const std::vector<Slot>& slots, std::vector<Stop> stops) {
    TilePipe pipe{.passes_per_stop = passes_per_stop(stops),
                  .tiles = std::ssize(slots),
                  .period = period_of(slots)};
    map_.in_order &= stops.size() == 1;
    pipe.stops = std::move(stops);
    for (std::size_t start = 0, end = 0; start < slots.size(); start = end) {
      const Slot step = slots[start] == kPaddingSlot ? 0 : 1;
      for (++end; end < slots.size() && slots[end] == slots[end - 1] + step;) ++end;
      const bool turns = start == 0 || cell_of(slots[start]) != cell_of(slots[start - 1]);
      add_run(pipe, slots[start], static_cast<int>(start), static_cast<int>(end - start), turns);
      if (start == 0) continue;
      const bool starts_over =
          slots[start] == slots[0] && offset_of(slots[start - 1]) + 1 == window_tiles_;
      const std::int64_t back = slots[start - 1] + 1 - slots[start];
      if (!starts_over) pipe.step_back = pipe.step_back == 0 || pipe.step_back == back ? back : -1;
    }
    map_.pipes.push_back(std::move(pipe));
  }

  TileMap finish() && {
    for (const Cell& cell : std::span(cells_).subspan(1)) {
      map_.in_order &= cell.next % mblock_tiles_ == 0;
      map_.reads_every_cell &= cell.pipe >= 0;
    }
    return std::move(map_);
  }

 private:
  struct Cell {
    int pipe = -1;  // The last that it fed,
    int feed = 0;   // and as which of that pipe's feeds.
    std::int64_t next = 0;
  };

  void add_run(TilePipe& pipe, Slot first, int position, int length, bool turns) {
    const bool padding = first == kPaddingSlot;
    const std::int64_t offset = padding ? 0 : offset_of(first);
    Cell& cell = cells_[cell_of(first) + 1];
    if (std::cmp_not_equal(cell.pipe, map_.pipes.size())) {
      map_.in_order &= cell.pipe < 0;
      cell.pipe = static_cast<int>(map_.pipes.size());
      cell.feed = static_cast<int>(pipe.feeds.size());
      pipe.feeds.push_back({.cell = cell_of(first), .first = position});
    }
    Feed& feed = pipe.feeds[cell.feed];
    feed.tiles += length;
    feed.end = position + length;
    feed.runs += padding ? length : 1;  // Padding is one tile, sent again and again.
    feed.turns += turns ? 1 : 0;

    map_.padded |= padding;
    map_.in_order &= !padding && cell.next == offset;
    cell.next = offset + length;
    if (map_.piece > 1 && (length % map_.piece != 0 || offset % map_.piece != 0)) {
      map_.piece = std::gcd(map_.piece, std::gcd<std::int64_t>(length, offset));
    }
    if (length < map_.spread_piece) {
      map_.spread_piece = std::gcd<std::int64_t>(map_.spread_piece, length);
    }
  }

  std::int64_t mblock_tiles_;
  std::int64_t window_tiles_;
  std::vector<Cell> cells_;  // Padding first.
  TileMap map_;
};

/// The backend's conditions for a streamed stack let a few wrong ones through, so play its pipes
/// for one input and compare what each cell gets with what it should.
bool delivers_in_order(const RoutedEdge& edge, TileWalk& walk, const TileMap& map) {
  std::int64_t delivered = 0;
  std::vector<Slot> pass;
  for (const TilePipe& pipe : map.pipes) {
    walk.first_window(pipe.stops.front().cell, pass);
    struct Cursor {
      std::vector<Slot> slice;
      std::size_t next = 0;
      int t = 0;
    };
    std::vector<Cursor> readers(edge.scan.grid.area());
    std::int64_t window = 0;
    for (std::size_t round = 0;
         window < edge.source.t / edge.window || round % pipe.stops.size() != 0; ++round) {
      const Stop stop = pipe.stops[round % pipe.stops.size()];
      if (std::cmp_greater_equal(stop.cell, readers.size())) return false;
      Cursor& reader = readers[stop.cell];
      for (const Slot slot : pass) {
        if (reader.next == reader.slice.size()) {
          if (reader.t == edge.scan.t) return false;
          reader.slice.clear();
          reader.next = 0;
          walk.append_slice(stop.cell, reader.t++, reader.slice);
        }
        const Slot sent = stop.padding || slot == kPaddingSlot
                              ? kPaddingSlot
                              : slot + (window * edge.window_tiles());
        if (reader.slice[reader.next++] != sent) return false;
      }
      delivered += pipe.tiles;
      window += stop.padding ? 0 : 1;
    }
  }
  return delivered == edge.scan.shape().tiles();
}

TileMap faulty(EdgeFault fault) { return {.fault = std::move(fault)}; }

}  // namespace

bool list_pipe(const RoutedEdge& edge, TileWalk& walk, int cell, std::vector<Slot>& slots) {
  walk.first_window(cell, slots);
  const std::int64_t period = edge.kernel_broadcast;
  if (period == 0) return true;
  const std::int64_t span =
      edge.kernel_broadcast_per_t ? edge.scan.block().area() : edge.scan.tiles_per_cell();
  if (period >= span) return true;
  std::size_t kept = 0;
  for (std::int64_t start = 0; start < std::ssize(slots); start += span) {
    const auto first = slots.begin() + start;
    const std::int64_t length = std::min(span, std::ssize(slots) - start);
    if (length > period && !std::equal(first + period, first + length, first)) return false;
    if (start % period != 0 && !std::equal(first + 1, first + length, first)) return false;
    for (std::int64_t index = 0; index < std::min(period, length); ++index) {
      slots[kept++] = first[index];
    }
  }
  slots.resize(kept);
  return true;
}

TileMap map_tiles(const RoutedEdge& edge) {
  if (auto fault = structural_fault(edge)) return faulty(std::move(*fault));
  const std::optional<StreamedStack> stack = streamed_stack(edge);
  if (stack && stack->fault) return faulty(*stack->fault);

  TileWalk walk(edge);
  MapBuilder builder(edge);
  std::vector<Slot> slots;
  for (int cell = 0; cell < edge.scan.grid.area(); ++cell) {
    if (!list_pipe(edge, walk, cell, slots)) {
      return faulty({"kernel-broadcast-period",
                     fmt::format("its tiles do not repeat every {}, as its kernel broadcast says",
                                 edge.kernel_broadcast)});
    }
    if (slots.empty()) continue;
    if (std::ranges::all_of(slots, [](Slot slot) { return slot == kPaddingSlot; })) {
      return faulty(
          {"padding-only", fmt::format("cell ({}, {}) would get nothing but padding",
                                       cell / edge.scan.grid.cols, cell % edge.scan.grid.cols)});
    }
    builder.add(slots, stack ? stops_of(*stack, edge.scan.grid, cell) : std::vector<Stop>{{cell}});
  }
  TileMap map = std::move(builder).finish();
  const bool in_windows = edge.window < edge.source.t && edge.kernel_broadcast == 0;
  if (in_windows && (stack || std::ranges::any_of(edge.tms, &Tm::is_stack)) &&
      !delivers_in_order(edge, walk, map)) {
    return faulty({"streamed-stack",
                   fmt::format("sent {} slices at a time, its tiles would not arrive in the order "
                               "in which they are read",
                               edge.window)});
  }
  return map;
}

}  // namespace tw
