#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "ir/tm.h"

namespace tw::executor {

/// Some of a tile's elements: a word for each row, with a bit for each column.
struct TileBits : std::array<std::uint32_t, kTileSide> {
  static constexpr std::uint32_t kWholeRow = ~0U;

  /// The rows that have an element, and the columns.
  [[nodiscard]] std::uint32_t rows() const;
  [[nodiscard]] std::uint32_t columns() const;
  /// Every element that lies in one of `rows` and one of `columns`.
  [[nodiscard]] static TileBits crossing(std::uint32_t rows, std::uint32_t columns);
  TileBits& operator|=(const TileBits& other);
};

/// Some of a tensor's elements.
struct ElementSet {
  ElementSet() = default;
  explicit ElementSet(TileShape size) : shape(size), tiles(size.tiles(), TileBits{}) {}

  [[nodiscard]] TileBits& operator[](TileIndex at) { return tiles[position(at)]; }
  [[nodiscard]] const TileBits& operator[](TileIndex at) const { return tiles[position(at)]; }
  /// A set without a shape takes that of `other`.
  ElementSet& operator|=(const ElementSet& other);

  TileShape shape;
  std::vector<TileBits> tiles;  ///< Row by row through the t-slices.

 private:
  [[nodiscard]] std::int64_t position(TileIndex at) const {
    return (((std::int64_t{at.t} * shape.rows) + at.row) * shape.cols) + at.col;
  }
};

/// The elements of a tensor of shape `source` that `tms` take to those of `set`.
[[nodiscard]] ElementSet before(std::span<const Tm> tms, TileShape source, ElementSet set);

}  // namespace tw::executor
