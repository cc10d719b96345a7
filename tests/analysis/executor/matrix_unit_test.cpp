#include "analysis/executor/core/matrix_unit.h"

#include <gtest/gtest.h>

#include <cmath>

#include "support/rng.h"

namespace tw::executor {
namespace {

Tile random_tile(Rng& rng) {
  Tile tile;
  for (float& value : tile)
    value = std::ldexp(static_cast<float>(rng.between(-255, 255)), -rng.below(12));
  return tile;
}

// Rows that lie far apart take the unit's slow path, and those close together its quick one.
TEST(MatrixUnit, ScalingARowByAPowerOfTwoScalesItsSumsAndNoOthers) {
  Rng rng(3);
  for (const DataFormat dest : {DataFormat::Float16_b, DataFormat::Float32}) {
    for (const int shift : {-90, -64, -50, -20, 30, 70}) {
      const MatrixUnit unit{dest, Fidelity::HiFi4};
      const Tile right = random_tile(rng);
      Tile left = random_tile(rng);
      Tile expected{};
      unit.add_product(expected, left, right);
      const int row = rng.below(kTileSide);
      for (int col = 0; col < kTileSide; ++col) {
        left.row(row)[col] = std::ldexp(left.row(row)[col], shift);
        expected.row(row)[col] = std::ldexp(expected.row(row)[col], shift);
      }
      Tile sums{};
      unit.add_product(sums, left, right);
      EXPECT_TRUE(sums == expected) << name_of(dest) << ", by 2^" << shift;
    }
  }
}

}  // namespace
}  // namespace tw::executor
