#pragma once

#include <array>

#include "arch/units.h"

namespace tw::executor {

/// 32 by 32 values, row by row. A smaller tile sits in the top left corner, among zeros.
struct alignas(64) Tile : std::array<float, kFullTile.area()> {
  [[nodiscard]] float* row(int index) { return data() + (std::ptrdiff_t{index} * kTileSide); }
  [[nodiscard]] const float* row(int index) const {
    return data() + (std::ptrdiff_t{index} * kTileSide);
  }
};

inline constexpr Tile kZeroTile{};

}  // namespace tw::executor
