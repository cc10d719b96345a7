#pragma once

#include <cstdint>
#include <vector>

#include "ir/blocking.h"

namespace tw {

/// One queue entry: `[t, rows, columns]` elements, row-major, in whole tiles. An element of a raw
/// format holds its integer's bits (`std::bit_cast`), and a raw tile's words go row by row.
struct Tensor {
  TileShape shape;
  std::vector<float> values;

  static Tensor zeros(TileShape shape) {
    return {shape, std::vector<float>(shape.tiles() * kFullTile.area())};
  }
  [[nodiscard]] std::int64_t rows() const { return std::int64_t{shape.rows} * kTileSide; }
  [[nodiscard]] std::int64_t cols() const { return std::int64_t{shape.cols} * kTileSide; }
  [[nodiscard]] float& at(std::int64_t t, std::int64_t row, std::int64_t col) {
    return values[(((t * rows()) + row) * cols()) + col];
  }
  [[nodiscard]] float at(std::int64_t t, std::int64_t row, std::int64_t col) const {
    return values[(((t * rows()) + row) * cols()) + col];
  }
  bool operator==(const Tensor&) const = default;
};

}  // namespace tw
