#include "cost/traffic/stacking.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <set>
#include <utility>

namespace tw {
namespace {

/// What a list of TMs does to t.
struct Restacking {
  std::int64_t slices = 1;
  std::int64_t down = 1;
  std::int64_t across = 1;
  Extent padding{0, 0};
  bool row_major = false;
  bool spans_slices = false;  ///< Some stack joins tiles from different slices of the source.
  bool stacks_come_last = true;
};

Restacking restacking_of(std::span<const Tm> tms) {
  Restacking found;
  std::int64_t unjoined = 1;
  bool hstacked = false;
  bool vstacked = false;
  bool padded = false;
  for (const Tm& tm : tms) {
    if (tm.kind == TmKind::pad) {
      found.padding = tm.tiles;
      padded = true;
    } else if (tm.is_stack()) {
      const bool down = tm.kind == TmKind::vstack;
      bool& seen = down ? vstacked : hstacked;
      found.stacks_come_last &= !seen && !padded;
      seen = true;
      found.row_major = down ? found.across > 1 : found.down == 1;
      (down ? found.down : found.across) *= tm.factor;
      found.spans_slices |= unjoined % tm.factor != 0;
      unjoined = unjoined % tm.factor == 0 ? unjoined / tm.factor : 1;
    } else {
      found.stacks_come_last &= !hstacked && !vstacked && !padded;
      if (tm.is_slice() || (tm.kind == TmKind::broadcast && tm.axis == Axis::z)) {
        found.slices *= tm.factor;
        unjoined *= tm.factor;
      }
    }
  }
  return found;
}

/// One direction of a streamed stack.
struct Direction {
  const char* name = "";
  std::int64_t factor = 1;
  std::int64_t block = 1;  ///< The tiles that one slice of the source covers.
  std::int64_t padding = 0;
  int cores = 1;
  int mblock_tiles = 1;
  int ublock_tiles = 1;
  std::int64_t rounds = 1;
  std::int64_t padding_rounds = 0;
};

/// A cause, or nothing when all is well.
using Objection = std::optional<std::string>;

Objection indivisible(const char* what, std::int64_t a, const char* other, std::int64_t b) {
  if (one_divides_other(a, b)) return std::nullopt;
  return fmt::format("{} ({}) and {} ({}) must divide one way or the other", what, a, other, b);
}

/// Slices made earlier in the list, and then those that the window holds, need no rounds.
Objection count_rounds(Direction& inner, Direction& outer, std::int64_t slices, int window) {
  for (Direction* direction : {&inner, &outer}) {
    if (auto objection = indivisible(direction->name, direction->factor, "the slices", slices)) {
      return objection;
    }
    const std::int64_t covered = std::min(slices, direction->factor);
    direction->block *= covered;
    direction->rounds = direction->factor / covered;
    slices /= covered;
  }
  for (Direction* direction : {&inner, &outer}) {
    if (auto objection = indivisible(direction->name, direction->rounds,
                                     "the macroblocks that the source buffers", window)) {
      return objection;
    }
    const bool absorbs_window = direction->rounds > window;
    direction->rounds = absorbs_window ? direction->rounds / window : 1;
    if (absorbs_window) break;
  }
  return std::nullopt;
}

Objection fit_consumer(Direction& direction) {
  if (direction.rounds == 1) {
    direction.block += direction.padding;
  } else if (direction.padding % direction.block != 0) {
    return fmt::format("{} tiles of padding are not a multiple of the stacked block of {}",
                       direction.padding, direction.block);
  } else {
    direction.padding_rounds = direction.padding / direction.block;
    direction.rounds += direction.padding_rounds;
  }
  if (auto objection =
          indivisible(direction.name, direction.rounds, "the consumer's cores", direction.cores)) {
    return objection;
  }
  if (auto objection = indivisible("the stacked block's side", direction.block, "the macroblock's",
                                   direction.mblock_tiles)) {
    return objection;
  }
  return indivisible("the stacked block's side", direction.block, "the microblock's",
                     direction.ublock_tiles);
}

/// Blocks arrive one after another, so the kernel must read them in that order.
bool follows_scan(const Direction& down, const Direction& across, bool row_major,
                  const Blocking& scan) {
  const bool by_rows = scan.order == UblockOrder::r;
  const bool one_column = scan.mblock.cols == 1;
  if (across.block < scan.ublock.cols) {
    return row_major && down.block == 1 &&
           (one_column || (scan.ublock.rows == 1 && (by_rows || scan.mblock.rows == 1)));
  }
  if (down.block < scan.ublock.rows) {
    return across.block == scan.ublock.cols && !row_major && (one_column || !by_rows);
  }
  const Direction& along = by_rows ? across : down;
  const Direction& other = by_rows ? down : across;
  return along.block >= along.mblock_tiles ||
         ((row_major == by_rows || other.rounds == 1) && other.block == other.ublock_tiles);
}

Objection plan(const RoutedEdge& edge, const Restacking& tms, StreamedStack& stack) {
  if (edge.kernel_broadcast > 0) return "it cannot be a kernel broadcast";
  if (!tms.stacks_come_last) {
    return "only padding may follow it, and it may stack once in each direction";
  }
  const Blocking& scan = edge.scan;
  const TileShape shape = scan.shape();
  Direction down{"the vstack",     tms.down,       (shape.rows - tms.padding.rows) / tms.down,
                 tms.padding.rows, scan.grid.rows, scan.block().rows,
                 scan.ublock.rows};
  Direction across{"the hstack",     tms.across,     (shape.cols - tms.padding.cols) / tms.across,
                   tms.padding.cols, scan.grid.cols, scan.block().cols,
                   scan.ublock.cols};
  if (down.block < 1 || across.block < 1) return "its padding must come last";
  Objection objection = tms.row_major ? count_rounds(across, down, tms.slices, edge.window)
                                      : count_rounds(down, across, tms.slices, edge.window);
  if (!objection) objection = fit_consumer(down);
  if (!objection) objection = fit_consumer(across);
  if (objection) return objection;
  if (!follows_scan(down, across, tms.row_major, scan)) {
    return fmt::format(
        "blocks of {}x{} tiles do not arrive in the order in which {}x{} microblocks of {}x{} are "
        "read",
        down.block, across.block, scan.mblock.rows, scan.mblock.cols, scan.ublock.rows,
        scan.ublock.cols);
  }
  stack.rounds = {static_cast<int>(down.rounds), static_cast<int>(across.rounds)};
  stack.padding = {static_cast<int>(down.padding_rounds), static_cast<int>(across.padding_rounds)};
  return std::nullopt;
}

}  // namespace

std::optional<StreamedStack> streamed_stack(const RoutedEdge& edge) {
  if (edge.window % edge.source.t == 0) return std::nullopt;
  const Restacking tms = restacking_of(edge.tms);
  if (!tms.spans_slices || edge.window % (tms.down * tms.across) == 0) return std::nullopt;
  StreamedStack stack{.row_major = tms.row_major};
  if (const Objection objection = plan(edge, tms, stack)) {
    stack.fault = {"streamed-stack",
                   fmt::format("it stacks {} slices while the source buffers {}, so {}",
                               tms.down * tms.across, edge.window, *objection)};
  }
  return stack;
}

std::vector<Stop> stops_of(const StreamedStack& stack, Extent grid, int first) {
  const Extent rounds = stack.rounds;
  const bool moves = (rounds.rows > 1 && grid.rows > 1) || (rounds.cols > 1 && grid.cols > 1);
  if (!moves && stack.padding == Extent{0, 0}) return {{first}};

  // Outer rounds that stay on the same cores only repeat the inner ones.
  std::int64_t count = rounds.area();
  const bool across_first = stack.row_major ? rounds.cols > 1 : rounds.rows == 1;
  if (across_first && grid.rows == 1 && grid.cols > 1 && stack.padding.rows == 0) {
    count = rounds.cols;
  } else if (!across_first && grid.cols == 1 && grid.rows > 1 && stack.padding.cols == 0) {
    count = rounds.rows;
  }
  std::vector<Stop> stops;
  for (std::int64_t round = 0; round < count; ++round) {
    const std::int64_t down = stack.row_major ? round / rounds.cols : round % rounds.rows;
    const std::int64_t across = stack.row_major ? round % rounds.cols : round / rounds.rows;
    const std::int64_t step =
        (down * grid.rows / rounds.rows * grid.cols) + (across * grid.cols / rounds.cols);
    stops.push_back(
        {first + static_cast<int>(step),
         down >= rounds.rows - stack.padding.rows || across >= rounds.cols - stack.padding.cols});
  }
  return stops;
}

int passes_per_stop(const std::vector<Stop>& stops) {
  const auto moved =
      std::ranges::find_if(stops, [&](Stop stop) { return stop.cell != stops.front().cell; });
  const auto passes = static_cast<std::size_t>(moved - stops.begin());
  if (passes < 2 || stops.size() % passes != 0) return 1;
  std::set<int> visited;
  for (std::size_t index = 0; index < stops.size(); ++index) {
    const bool regular = index % passes == 0 ? visited.insert(stops[index].cell).second
                                             : stops[index] == stops[index - 1];
    if (!regular) return 1;
  }
  return static_cast<int>(passes);
}

}  // namespace tw
