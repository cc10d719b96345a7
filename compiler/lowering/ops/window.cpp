#include "compiler/lowering/ops/window.h"

#include <utility>

#include "compiler/lowering/tiles/mix.h"
#include "compiler/lowering/tiles/tile_moves.h"

namespace tw::lowering {
namespace {

struct PixelRows {
  Edge edge;
  Offsets rows;  // By image and pixel, with the edge's slices one below the other.
};

// Where neighbouring pixels lie in different slices, the slices' tile rows take turns. A picker can
// stream only if what it reads together arrives together.
PixelRows pixel_rows(const Aligned& image) {
  const Tiling& tiling = image.tensor.tiling;
  const Digits digits = joined(std::array{image.axes[0], image.axes[2], image.axes[3]});
  PixelRows pixels{image.tensor.edge, stacked_positions(digits, tiling, Axis::r)};
  if (digits.empty() || !digits.back().moves_along(Axis::z)) return pixels;
  const int slices = tiling.shape.t;
  const int height = tiling.shape.rows;
  pixels.edge = then(pixels.edge, {Tm::hstack(slices), Tm::vslice(height), Tm::hslice(slices)});
  for (int& row : pixels.rows) {
    const int tile = row / kTileSide;
    row += ((tile % height * slices) + (tile / height) - tile) * kTileSide;
  }
  return pixels;
}

}  // namespace

ops::Pair Sliding::position(std::int64_t pixel, std::int64_t tap) const {
  const auto along = [&](int axis, std::int64_t out, std::int64_t step) {
    return (out * window.strides[axis]) + (step * window.dilations[axis]) -
           window.pads_before[axis];
  };
  return {along(0, pixel / output[1], tap / window.kernel[1]),
          along(1, pixel % output[1], tap % window.kernel[1])};
}

std::optional<std::int64_t> Sliding::source(std::int64_t pixel, std::int64_t tap) const {
  const auto [row, col] = position(pixel, tap);
  if (row < 0 || row >= input[0] || col < 0 || col >= input[1]) return std::nullopt;
  return (row * input[1]) + col;
}

Dims Sliding::useful_taps() const {
  Dims useful;
  for (std::int64_t tap = 0; tap < taps(); ++tap) {
    std::int64_t pixel = 0;
    while (pixel < output_pixels() && !source(pixel, tap)) ++pixel;
    if (pixel < output_pixels()) useful.push_back(tap);
  }
  return useful.empty() ? Dims{0} : useful;
}

bool Sliding::is_pointwise() const {
  if (input != output) return false;
  const Dims useful = useful_taps();
  const std::int64_t last = output_pixels() - 1;
  return useful.size() == 1 && source(0, useful[0]) == 0 && source(last, useful[0]) == last;
}

Edge picked_taps(Builder& builder, const Aligned& image, const Sliding& sliding, const Dims& taps,
                 int band, Border border) {
  const auto [edge, rows] = pixel_rows(image);
  const auto pixels = static_cast<int>(count(image.axes[0]) * sliding.output_pixels());
  builder.check_terms(pixels * std::ssize(taps));
  const auto tap_count = static_cast<int>(taps.size());
  const int height = band * kTileSide;
  Mix mix{.result = {1, tiles_for(Axis::r, pixels) * tap_count, image.tensor.tiling.shape.cols}};
  for (int pixel = 0; pixel < pixels; ++pixel) {
    const std::int64_t first_row = pixel / sliding.output_pixels() * sliding.input_pixels();
    const auto read_by = [&](int tap) {
      return sliding.source(pixel % sliding.output_pixels(), taps[tap]);
    };
    std::optional<std::int64_t> stand_in;
    for (int tap = 0; border == Border::repeat && !stand_in && tap < tap_count; ++tap)
      stand_in = read_by(tap);
    for (int tap = 0; tap < tap_count; ++tap) {
      std::optional<std::int64_t> source = read_by(tap);
      if (!source) source = stand_in;
      const int to = (((pixel / height * tap_count) + tap) * height) + (pixel % height);
      if (source) mix.terms.push_back({to, rows[first_row + *source]});
    }
  }
  Tiled picked = image.tensor;
  picked.edge = mixed(builder, edge, std::move(mix));
  picked.zeroed[Axis::r] = true;
  builder.note_padding(picked);
  return picked.edge;
}

}  // namespace tw::lowering
