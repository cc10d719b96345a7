#include "analysis/executor/supply.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "analysis/executor/ops/op_call.h"
#include "arch/rounding.h"
#include "support/error.h"

namespace tw::executor {

void Supply::hand_over(const Queue& queue, std::int64_t entry, TileIndex at, bool exact,
                       Tile& tile) const {
  read(entry, at, tile);
  if (rounded_first && !exact) round_to_nearest(tile, queue.format);
}

Supply dense_supply(std::span<const float> values, const Dims& extent, Extent tile,
                    std::shared_ptr<const void> owner) {
  const std::int64_t slices = extent[0];
  const std::int64_t rows = extent[1];
  const std::int64_t cols = extent[2];
  const auto read = [=, owner = std::move(owner)](std::int64_t entry, TileIndex at, Tile& out) {
    const std::int64_t top = std::int64_t{at.row} * tile.rows;
    const std::int64_t left = std::int64_t{at.col} * tile.cols;
    const auto height = std::min<std::int64_t>(tile.rows, rows - top);
    const auto width = std::min<std::int64_t>(tile.cols, cols - left);
    const bool whole = at.t < slices && height == kTileSide && width == kTileSide;
    if (!whole) out = kZeroTile;
    for (int row = 0; at.t < slices && width > 0 && row < height; ++row) {
      const float* source =
          &values[(((((entry * slices) + at.t) * rows) + top + row) * cols) + left];
      // A size known to the compiler makes the usual copy a few moves.
      if (whole) {
        std::memcpy(out.row(row), source, sizeof(float) * kTileSide);
      } else {
        std::copy_n(source, width, out.row(row));
      }
    }
  };
  return {.entries = std::ssize(values) / (slices * rows * cols), .read = read};
}

Supply raw_supply(std::vector<std::uint32_t> words, TileShape shape) {
  const std::int64_t entries = std::ssize(words) / (shape.tiles() * kFullTile.area());
  auto read = [words = std::move(words), shape](std::int64_t entry, TileIndex at, Tile& out) {
    const std::int64_t tile =
        (((((entry * shape.t) + at.t) * shape.rows) + at.row) * shape.cols) + at.col;
    std::memcpy(out.data(), &words[tile * kFullTile.area()], sizeof out);
  };
  return {.entries = entries, .read = std::move(read)};
}

Supplies constant_supplies(const Package& package) {
  Supplies supplies;
  for (const Queue& queue : package.netlist.queues) {
    const auto found = package.constants.find(queue.name);
    if (found == package.constants.end()) continue;
    const Tensor& tensor = *found->second;
    const TileShape room = queue.blocking.shape();
    if (tensor.shape.t > room.t || tensor.shape.rows > room.rows || tensor.shape.cols > room.cols) {
      throw Refusal({.rule = "cannot-run",
                     .subject = queue.name,
                     .message = fmt::format("the queue holds {} tiles, but its constant has {}",
                                            tiles_text(room), tiles_text(tensor.shape)),
                     .line = queue.line.number});
    }
    Supply& supply = supplies[queue.name] =
        dense_supply(tensor.values, {tensor.shape.t, tensor.rows(), tensor.cols()}, queue.tile);
    supply.repeats = supply.rounded_first = true;
  }
  return supplies;
}

}  // namespace tw::executor
