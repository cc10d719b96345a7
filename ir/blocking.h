#pragma once

#include <cstdint>

#include "arch/units.h"
#include "support/words.h"

namespace tw {

enum class Axis : std::uint8_t { z, r, c };
constexpr auto words_of(Axis) { return word_list("z", "r", "c"); }

/// The size in tiles of one queue entry, or of what an op makes from one input.
struct TileShape {
  int t = 1;
  int rows = 1;
  int cols = 1;

  [[nodiscard]] constexpr std::int64_t tiles() const { return std::int64_t{t} * rows * cols; }
  [[nodiscard]] constexpr Extent slice() const { return {rows, cols}; }
  [[nodiscard]] constexpr int along(Axis axis) const {
    if (axis == Axis::z) return t;
    return axis == Axis::r ? rows : cols;
  }
  friend constexpr auto operator<=>(TileShape, TileShape) = default;
};

/// One tile of a tensor.
struct TileIndex {
  int t = 0;
  int row = 0;
  int col = 0;

  friend constexpr auto operator<=>(TileIndex, TileIndex) = default;
};

/// The tiles or t-slices [begin, begin + length) along one axis.
struct SpliceRange {
  int begin = 0;
  int length = 0;

  bool operator==(const SpliceRange&) const = default;
};

/// Whether the ublocks of an mblock go row by row or column by column.
enum class UblockOrder : std::uint8_t { r, c };
constexpr auto words_of(UblockOrder) { return word_list("r", "c"); }

/// How a tensor is dealt out to cores or buffers. Cell (i, j) of the grid holds block (i, j) of
/// every t-slice, as one mblock of ublocks of tiles.
struct Blocking {
  Extent grid;
  int t = 1;
  Extent mblock;
  Extent ublock;
  UblockOrder order = UblockOrder::r;

  /// The tiles of one t-slice that one cell holds.
  [[nodiscard]] constexpr Extent block() const { return mblock * ublock; }
  [[nodiscard]] constexpr std::int64_t tiles_per_cell() const { return block().area() * t; }
  [[nodiscard]] constexpr TileShape shape() const {
    return {t, grid.rows * block().rows, grid.cols * block().cols};
  }
  friend constexpr auto operator<=>(const Blocking&, const Blocking&) = default;
};

}  // namespace tw
