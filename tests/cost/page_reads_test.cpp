#include "cost/stalls/page_reads.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "support/arithmetic.h"
#include "support/rng.h"

namespace tw {
namespace {

/// The first and last positions of each page, found tile by tile.
std::vector<PageRead> reads_by_tile(TileShape source, int page_slices, const Tms& tms,
                                    const Blocking& scan) {
  const TileOrigins origins(source, tms);
  const TileShape shape = scan.shape();
  std::vector<PageRead> reads(source.t / page_slices, {.begin = scan.tiles_per_cell()});
  for (std::int64_t tile = 0; tile < shape.tiles(); ++tile) {
    const TileIndex index{static_cast<int>(tile / shape.cols / shape.rows),
                          static_cast<int>(tile / shape.cols % shape.rows),
                          static_cast<int>(tile % shape.cols)};
    const std::optional<TileIndex> origin = origins.origin_of(index);
    if (!origin) continue;
    const int down = index.row % scan.block().rows / scan.ublock.rows;
    const int across = index.col % scan.block().cols / scan.ublock.cols;
    const int ublock = scan.order == UblockOrder::r ? (down * scan.mblock.cols) + across
                                                    : (across * scan.mblock.rows) + down;
    const std::int64_t begin = ((index.t * scan.mblock.area()) + ublock) * scan.ublock.area();
    PageRead& read = reads[origin->t / page_slices];
    read = {std::min(read.begin, begin), std::max(read.end, begin + scan.ublock.area()), 1};
  }
  return reads;
}

TEST(PageReads, CoverEveryTileUnderRandomTms) {
  constexpr std::array kTms{Tm::hslice(2),     Tm::vslice(2),
                            Tm::vslice(3),     Tm::hstack(2),
                            Tm::vstack(2),     Tm::vstack(3),
                            Tm::hstack(3),     Tm::transpose(),
                            Tm::pad({1, 2}),   Tm::broadcast(Axis::c, 2),
                            Tm::unpad({1, 0}), Tm::broadcast(Axis::r, 3)};
  int exact = 0;
  constexpr int kCases = 1000;
  for (int seed = 0; seed < kCases; ++seed) {
    Rng rng(seed);
    const TileShape source{rng.pick(divisors(12)), rng.pick(divisors(6)), rng.pick(divisors(4))};
    TileShape shape = source;
    Tms tms;
    for (int tries = rng.below(6); tries > 0; --tries) {
      const Tm tm = rng.pick(kTms);
      if (!shape_after(shape, tm)) continue;
      shape = *shape_after(shape, tm);
      tms.push_back(tm);
    }
    const auto part_of = [&](Extent whole) {
      return Extent{rng.pick(divisors(whole.rows)), rng.pick(divisors(whole.cols))};
    };
    const Extent block = part_of(shape.slice());
    const Extent ublock = part_of(block);
    const Blocking scan{shape.slice() / block, shape.t, block / ublock, ublock,
                        static_cast<UblockOrder>(rng.below(2))};
    const int page_slices = rng.pick(divisors(source.t));

    const std::vector<PageRead> traced = page_reads(source, page_slices, tms, scan);
    const std::vector<PageRead> expected = reads_by_tile(source, page_slices, tms, scan);
    bool same = true;
    for (std::size_t page = 0; page < expected.size(); ++page) {
      if (expected[page].most_tiles == 0) continue;
      ASSERT_GT(traced[page].most_tiles, 0) << seed;
      ASSERT_LE(traced[page].begin, expected[page].begin) << seed;
      ASSERT_GE(traced[page].end, expected[page].end) << seed;
      same &= traced[page].begin == expected[page].begin && traced[page].end == expected[page].end;
    }
    exact += same ? 1 : 0;
  }
  EXPECT_GT(exact, kCases * 9 / 10);
}

TEST(PageReads, AStackOverCoreRowsGivesEachPageToOneCore) {
  const Tms tms{Tm::vstack(4)};
  const std::vector<PageRead> spread = page_reads({4, 1, 8}, 1, tms, {{4, 1}, 1, {1, 8}, {1, 1}});
  EXPECT_EQ(spread, std::vector<PageRead>(4, {0, 8, 8}));
  const std::vector<PageRead> single = page_reads({4, 1, 8}, 1, tms, {{1, 1}, 1, {4, 8}, {1, 1}});
  EXPECT_EQ(single, (std::vector<PageRead>{{0, 8, 8}, {8, 16, 8}, {16, 24, 8}, {24, 32, 8}}));
}

}  // namespace
}  // namespace tw
