#include "cost/traffic/tile_map.h"

#include <gtest/gtest.h>

#include <map>

#include "backends/buda/streams/dram_reads.h"
#include "support/arithmetic.h"
#include "support/rng.h"

namespace tw {
namespace {

/// A tensor of slots, which the TMs are applied to forwards, tile by tile.
using Slots = std::map<TileIndex, Slot>;

/// Calls `visit(cell, tile)` for every tile of `blocking`, in the order in which each cell holds
/// it.
template <class Visit>
void for_each_tile(const Blocking& blocking, const Visit& visit) {
  const auto& [grid, slices, mblock, ublock, order] = blocking;
  for (int cell = 0; cell < grid.area(); ++cell) {
    for (int index = 0; index < blocking.tiles_per_cell(); ++index) {
      const int tile = index % static_cast<int>(ublock.area());
      const int block = static_cast<int>(index / ublock.area() % mblock.area());
      const bool by_rows = order == UblockOrder::r;
      const int down = by_rows ? block / mblock.cols : block % mblock.rows;
      const int across = by_rows ? block % mblock.cols : block / mblock.rows;
      visit(cell, TileIndex{static_cast<int>(index / blocking.block().area()),
                            (((cell / grid.cols * mblock.rows) + down) * ublock.rows) +
                                (tile / ublock.cols),
                            (((cell % grid.cols * mblock.cols) + across) * ublock.cols) +
                                (tile % ublock.cols)});
    }
  }
}

Slots applied(const Slots& before, TileShape from, const Tm& tm) {
  const TileShape to = *shape_after(from, tm);
  const int n = tm.factor;
  Slots after;
  for (const auto& [tile, slot] : before) {
    const auto [t, row, col] = tile;
    switch (tm.kind) {
      case TmKind::hslice:
        after[{(t * n) + (col / to.cols), row, col % to.cols}] = slot;
        break;
      case TmKind::vslice:
        after[{(t * n) + (row / to.rows), row % to.rows, col}] = slot;
        break;
      case TmKind::hstack:
        after[{t / n, row, (t % n * from.cols) + col}] = slot;
        break;
      case TmKind::vstack:
        after[{t / n, (t % n * from.rows) + row, col}] = slot;
        break;
      case TmKind::transpose:
        after[{t, col, row}] = slot;
        break;
      case TmKind::broadcast:
        for (int copy = 0; copy < n; ++copy) {
          after[{t, row + (tm.axis == Axis::r ? copy * from.rows : 0),
                 col + (tm.axis == Axis::c ? copy * from.cols : 0)}] = slot;
        }
        break;
      default:
        after[tile] = slot;
    }
  }
  return after;
}

int any_divisor(Rng& rng, int value) {
  const std::vector<int> all = divisors(value);
  return rng.pick(all);
}

Blocking any_blocking(Rng& rng, TileShape shape) {
  const Extent grid{any_divisor(rng, shape.rows), any_divisor(rng, shape.cols)};
  const Extent block = shape.slice() / grid;
  const Extent ublock{any_divisor(rng, block.rows), any_divisor(rng, block.cols)};
  return {grid, shape.t, block / ublock, ublock,
          rng.below(2) == 0 ? UblockOrder::r : UblockOrder::c};
}

Tm any_tm(Rng& rng, TileShape shape) {
  switch (rng.below(6)) {
    case 0:
      return Tm::hslice(any_divisor(rng, shape.cols));
    case 1:
      return Tm::vslice(any_divisor(rng, shape.rows));
    case 2:
      return Tm::hstack(any_divisor(rng, shape.t));
    case 3:
      return Tm::vstack(any_divisor(rng, shape.t));
    case 4:
      return Tm::transpose();
    default:
      return Tm::broadcast(rng.below(2) == 0 ? Axis::r : Axis::c, 2);
  }
}

TEST(TileWalk, AgreesWithApplyingTheTmsToEveryTile) {
  Rng rng(1);
  for (int trial = 0; trial < 300; ++trial) {
    TileShape shape{any_divisor(rng, 4), any_divisor(rng, 6), any_divisor(rng, 12)};
    RoutedEdge edge{.source = any_blocking(rng, shape), .window = shape.t};
    Slots tensor;
    std::map<int, Slot> next;
    for_each_tile(edge.source, [&](int cell, TileIndex tile) {
      tensor[tile] = (Slot{cell} << 32) + next[cell]++;
    });
    Tms tms;
    for (auto count = rng.below(4); count > 0; --count) {
      tms.push_back(any_tm(rng, shape));
      tensor = applied(tensor, shape, tms.back());
      shape = *shape_after(shape, tms.back());
    }
    if (trial % 5 == 0) {
      tms.push_back(Tm::pad({1, 2}));
      shape = *shape_after(shape, tms.back());
    }
    edge.tms = tms;
    edge.scan = any_blocking(rng, shape);

    std::map<int, std::vector<Slot>> expected;
    for_each_tile(edge.scan, [&](int cell, TileIndex tile) {
      expected[cell].push_back(tensor.contains(tile) ? tensor[tile] : kPaddingSlot);
    });
    TileWalk walk(edge);
    for (const auto& [cell, slots] : expected) {
      std::vector<Slot> walked;
      walk.first_window(cell, walked);
      ASSERT_EQ(walked, slots) << "trial " << trial << ", " << to_string(tms);
    }
  }
}

std::string rule_of(const RoutedEdge& edge) {
  const TileMap map = map_tiles(edge);
  return map.fault ? map.fault->rule : "";
}

TEST(TileMap, EqualBlockingsNeedNoScatter) {
  const Blocking blocking{{2, 3}, 4, {2, 2}, {1, 4}};
  const TileMap map = map_tiles({.source = blocking, .scan = blocking});
  EXPECT_TRUE(map.in_order);
  EXPECT_EQ(map.piece, 16);
  ASSERT_EQ(map.pipes.size(), 6U);
  EXPECT_EQ(map.pipes[5].tiles, 16);
  ASSERT_EQ(map.pipes[5].feeds.size(), 1U);
  EXPECT_EQ(map.pipes[5].feeds[0].cell, 5);
}

TEST(TileMap, CountsRunsAndTurnsOfAGather) {
  const TileMap map =
      map_tiles({.source = {{1, 2}, 1, {3, 1}, {1, 2}}, .scan = {{1, 1}, 1, {3, 1}, {1, 4}}});
  ASSERT_EQ(map.pipes.size(), 1U);
  EXPECT_EQ(map.piece, 2);
  for (const Feed& feed : map.pipes[0].feeds) {
    EXPECT_EQ(feed.tiles, 6);
    EXPECT_EQ(feed.runs, 3);
    EXPECT_EQ(feed.turns, 3);
  }
}

TEST(TileMap, FoldsALongBroadcastToAFewPeriods) {
  const Tms tms{Tm::broadcast(Axis::r, 96)};
  const TileMap map = map_tiles(
      {.source = {{1, 1}, 1, {1, 1}, {1, 2}}, .tms = tms, .scan = {{1, 1}, 1, {96, 1}, {1, 2}}});
  EXPECT_EQ(map.pipes[0].period, 2);
  EXPECT_EQ(folded_tiles(map.pipes[0], 2, 2), 64);
}

TEST(TileMap, AStreamedStackVisitsEachCoreInTurn) {
  const Tms tms{Tm::vstack(4)};
  const TileMap map = map_tiles(
      {.source = {{1, 1}, 4, {1, 1}, {1, 2}}, .tms = tms, .scan = {{2, 1}, 1, {2, 1}, {1, 2}}});
  ASSERT_EQ(map.pipes.size(), 1U);
  EXPECT_EQ(map.pipes[0].stops, (std::vector<Stop>{{0}, {0}, {1}, {1}}));
  EXPECT_EQ(map.pipes[0].passes_per_stop, 2);
}

TEST(TileMap, AStackAgainstTheScanNeedsTheWholeWindow) {
  const Tms tms{Tm::hstack(2)};
  RoutedEdge edge{
      .source = {{1, 1}, 2, {2, 1}, {1, 1}}, .tms = tms, .scan = {{1, 1}, 1, {2, 2}, {1, 1}}};
  EXPECT_EQ(rule_of(edge), "streamed-stack");
  edge.window = 2;
  EXPECT_EQ(rule_of(edge), "");
}

// net2pipe accepts this edge, but its round of padding is as long as a window: twice too long.
TEST(TileMap, RefusesAStreamedStackThatWouldDeliverTheWrongTiles) {
  const Tms tms{Tm::vstack(4), Tm::pad({4, 0})};
  RoutedEdge edge{.source = {{1, 1}, 4, {4, 1}, {1, 1}},
                  .window = 2,
                  .tms = tms,
                  .scan = {{1, 1}, 1, {20, 1}, {1, 1}}};
  EXPECT_EQ(rule_of(edge), "streamed-stack");
  edge.window = 1;
  EXPECT_EQ(rule_of(edge), "");
}

TEST(TileMap, AKernelBroadcastMustRepeat) {
  const Tms tms{Tm::broadcast(Axis::r, 4)};
  RoutedEdge edge{.source = {{1, 1}, 1, {1, 2}, {1, 2}},
                  .tms = tms,
                  .scan = {{1, 1}, 1, {4, 2}, {1, 2}},
                  .kernel_broadcast = 4};
  EXPECT_EQ(map_tiles(edge).pipes.at(0).tiles, 4);
  edge.kernel_broadcast = 2;
  EXPECT_EQ(rule_of(edge), "kernel-broadcast-period");
  edge.window = 2;
  EXPECT_EQ(rule_of(edge), "kernel-broadcast-source");
}

TEST(TileMap, RefusesNonsenseWithoutWalkingIt) {
  const Blocking vast{{1, 1}, 1 << 20, {1 << 20, 1 << 20}, {1, 1}};
  EXPECT_EQ(rule_of({.source = vast, .scan = vast}), "edge-too-large");
  EXPECT_EQ(rule_of({.source = {.t = 0}}), "shape-mismatch");
  const Tms zero{Tm::hslice(0)};
  EXPECT_EQ(rule_of({.tms = zero}), "tm-shape");
  const Tms pad{Tm::pad({1, 0})};
  EXPECT_EQ(rule_of({.tms = pad, .scan = {.grid = {2, 1}}}), "padding-only");
}

}  // namespace
}  // namespace tw
