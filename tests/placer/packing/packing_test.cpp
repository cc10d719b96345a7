#include "placer/packing.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "support/rng.h"

namespace tw {
namespace {

/// Adds the cores of a rectangle to `taken`. False if one is off the chip or there already.
bool occupy(std::set<CoreIndex>& taken, Spot spot, Extent grid, Extent chip) {
  const Extent size = spot.transposed ? grid.transposed() : grid;
  for (int row = spot.corner.row; row < spot.corner.row + size.rows; ++row) {
    for (int col = spot.corner.col; col < spot.corner.col + size.cols; ++col) {
      if (row >= chip.rows || col >= chip.cols || !taken.insert({row, col}).second) return false;
    }
  }
  return true;
}

bool packs_by_brute_force(std::span<const Piece> pieces, Extent chip,
                          const std::set<CoreIndex>& taken = {}) {
  if (pieces.empty()) return true;
  for (int cell = 0; cell < 2 * chip.area(); ++cell) {
    const Spot spot{{cell / 2 / chip.cols, cell / 2 % chip.cols}, cell % 2 == 1};
    std::set<CoreIndex> more = taken;
    if (occupy(more, spot, pieces.front().grid, chip) &&
        packs_by_brute_force(pieces.subspan(1), chip, more))
      return true;
  }
  return false;
}

TEST(Packing, AgreesWithBruteForceOnSmallChips) {
  Rng rng(3);
  int packed = 0;
  for (int round = 0; round < 150; ++round) {
    const Extent chip{rng.between(2, 3), rng.between(3, 4)};
    std::vector<Piece> pieces(rng.between(2, 4));
    for (Piece& piece : pieces) piece.grid = {rng.between(1, 2), rng.between(1, 3)};
    const auto spots = pack(pieces, chip);
    ASSERT_EQ(spots.has_value(), packs_by_brute_force(pieces, chip)) << round;
    if (!spots) continue;
    ++packed;
    std::set<CoreIndex> taken;
    for (std::size_t index = 0; index < pieces.size(); ++index)
      ASSERT_TRUE(occupy(taken, (*spots)[index], pieces[index].grid, chip)) << round;
  }
  EXPECT_GT(packed, 30);
  EXPECT_LT(packed, 130);
}

TEST(Packing, KeepsPinnedPiecesWhereTheyAre) {
  const Spot middle{{1, 0}, true};
  const auto spots = pack(std::vector<Piece>{{{1, 3}}, {{3, 1}, middle}, {{1, 3}}}, {3, 3});
  ASSERT_TRUE(spots);
  EXPECT_EQ((*spots)[1], middle);
  EXPECT_FALSE(pack(std::vector<Piece>{{{2, 2}}, {{3, 1}, middle}}, {3, 3}));
}

}  // namespace
}  // namespace tw
