#include "ir/tm.h"

#include <gtest/gtest.h>

namespace tw {
namespace {

TEST(Tm, HeadSplitTakesEachHeadsColumns) {
  const TileOrigins origins({1, 4, 12}, Tms{Tm::hslice(6), Tm::transpose()});
  EXPECT_EQ(origins.shape(), (TileShape{6, 2, 4}));
  EXPECT_EQ(origins.origin_of({5, 1, 3}), (TileIndex{0, 3, 11}));
}

TEST(Tm, PaddedTilesHaveNoOrigin) {
  const TileOrigins origins({1, 3, 3}, Tms{Tm::pad({1, 0})});
  EXPECT_EQ(origins.origin_of({0, 2, 2}), (TileIndex{0, 2, 2}));
  EXPECT_FALSE(origins.origin_of({0, 3, 0}));
}

TEST(Tm, ShapesThatDoNotDivideOrOverflowAreRejected) {
  EXPECT_FALSE(shape_after({1, 4, 12}, Tm::hslice(5)));
  EXPECT_FALSE(shape_after({3, 4, 12}, Tm::vstack(2)));
  EXPECT_FALSE(shape_after({1, 4, 12}, Tm::unpad({4, 0})));
  EXPECT_FALSE(shape_after({1, 1 << 20, 1}, Tm::broadcast(Axis::r, 1 << 20)));
}

}  // namespace
}  // namespace tw
