#include "ir/tm_algebra.h"

#include <gtest/gtest.h>

#include <array>

#include "support/rng.h"

namespace tw {
namespace {

Tm random_tm(Rng& rng) {
  const int factor = rng.pick(std::array{1, 2, 2, 3, 4, 6});
  const Axis axis = rng.pick(std::array{Axis::r, Axis::c});
  const Extent tiles{rng.below(3), rng.below(3)};
  return rng.pick(std::array{slice_along(axis, factor), slice_along(axis, factor),
                             stack_along(axis, factor), stack_along(axis, factor), Tm::transpose(),
                             Tm::broadcast(rng.below(3) == 0 ? Axis::z : axis, rng.between(1, 3)),
                             Tm::pad(tiles), Tm::unpad(tiles)});
}

Tms random_tms(Rng& rng, TileShape shape) {
  Tms tms;
  for (int step = 0; step < 9; ++step) {
    const Tm tm = random_tm(rng);
    const std::optional<TileShape> next = shape_after(shape, tm);
    if (!next || next->tiles() > 1000) continue;
    tms.push_back(tm);
    shape = *next;
  }
  return tms;
}

TileShape random_shape(Rng& rng) {
  const std::array sizes{1, 2, 4, 6, 12};
  return {rng.pick(std::array{1, 1, 2, 6}), rng.pick(sizes), rng.pick(sizes)};
}

TEST(TmAlgebra, SimplifyingMovesNoTileAndIsFinal) {
  Rng rng(1);
  for (int round = 0; round < 3000; ++round) {
    const TileShape shape = random_shape(rng);
    const Tms tms = random_tms(rng, shape);
    const Tms simple = simplified(tms);
    ASSERT_TRUE(equivalent(shape, tms, simple))
        << to_string(tms) << " became " << to_string(simple);
    ASSERT_LE(simple.size(), tms.size());
    ASSERT_EQ(simplified(simple), simple);
  }
}

TEST(TmAlgebra, RepetitionIsClaimedOnlyWhereEveryTileRepeats) {
  Rng rng(2);
  int claims = 0;
  for (int round = 0; round < 3000; ++round) {
    const TileShape shape = random_shape(rng);
    const Tms tms = random_tms(rng, shape);
    const TileOrigins origins(shape, tms);
    const TileShape seen = origins.shape();
    const Axis axis = rng.pick(std::array{Axis::z, Axis::r, Axis::c});
    if (seen.along(axis) == 1 || !repeats_along(shape, tms, axis)) continue;
    ++claims;
    for (int index = 0; index < seen.tiles(); ++index) {
      const TileIndex tile{index / seen.cols / seen.rows, index / seen.cols % seen.rows,
                           index % seen.cols};
      const TileIndex first{axis == Axis::z ? 0 : tile.t, axis == Axis::r ? 0 : tile.row,
                            axis == Axis::c ? 0 : tile.col};
      ASSERT_EQ(origins.origin_of(tile), origins.origin_of(first)) << to_string(tms);
    }
  }
  EXPECT_GT(claims, 20);
}

TEST(TmAlgebra, EqualStreamingOnBothEndsCancels) {
  EXPECT_EQ(simplified({Tm::vstack(6), Tm::broadcast(Axis::c, 32), Tm::vslice(6)}),
            (Tms{Tm::broadcast(Axis::c, 32)}));
  EXPECT_EQ(
      simplified({Tm::vstack(7), Tm::vslice(98 * 9), Tm::hstack(9), Tm::vstack(98), Tm::vslice(7)}),
      (Tms{Tm::vslice(14 * 9), Tm::hstack(9), Tm::vstack(14)}));
}

TEST(TmAlgebra, SlicingInAnotherOrderIsNotEquivalent) {
  EXPECT_FALSE(
      equivalent({1, 4, 4}, Tms{Tm::hslice(2), Tm::vslice(2)}, Tms{Tm::vslice(2), Tm::hslice(2)}));
}

}  // namespace
}  // namespace tw
