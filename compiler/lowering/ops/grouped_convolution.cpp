#include "compiler/lowering/ops/grouped_convolution.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "compiler/lowering/arrange.h"
#include "compiler/lowering/tiles/mix.h"
#include "compiler/lowering/tiles/relayout.h"
#include "compiler/lowering/tiles/tile_moves.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace tw::lowering {
namespace {

struct Groups {
  int count = 1;
  int inputs = 1;  // Channels of each.
  int outputs = 1;
};

// Equal ranges of tile columns, none of which shares a group with another.
struct Bundles {
  int count = 1;
  int input_tiles = 1;  // Of each.
  int output_tiles = 1;
  Offsets inputs;  // The column of each channel.
  Offsets outputs;

  // For each tap and tile row.
  [[nodiscard]] std::int64_t products() const {
    return std::int64_t{count} * input_tiles * output_tiles;
  }
};

std::optional<Bundles> bundles_of(const Groups& groups, const Offsets& columns, int count,
                                  int tiles) {
  const int width = tiles * kTileSide;
  std::vector<int> used(count);
  Offsets outputs;
  for (int group = 0; group < groups.count; ++group) {
    const auto own = std::span(columns).subspan(std::int64_t{group} * groups.inputs, groups.inputs);
    const int bundle = own.front() / width;
    if (std::ranges::any_of(own, [&](int column) { return column / width != bundle; }))
      return std::nullopt;
    for (int output = 0; output < groups.outputs; ++output) outputs.push_back(used[bundle]++);
  }
  const int output_tiles = tiles_for(Axis::c, std::ranges::max(used));
  for (std::int64_t output = 0; output < std::ssize(outputs); ++output) {
    const int bundle = columns[output / groups.outputs * groups.inputs] / width;
    outputs[output] += bundle * output_tiles * kTileSide;
  }
  return Bundles{count, tiles, output_tiles, columns, std::move(outputs)};
}

// The narrowest that the channels allow where they lie.
Bundles bundles_in_place(const Groups& groups, const Aligned& image) {
  const Offsets columns = columns_of(image, 1);
  const int cols = image.tensor.tiling.shape.cols;
  for (const int tiles : divisors(cols)) {
    if (std::optional<Bundles> found = bundles_of(groups, columns, cols / tiles, tiles))
      return std::move(*found);
  }
  fail_internally("one bundle holds every group");
}

// With gaps between the channels, so that each bundle is one group or fits one tile.
Bundles bundles_apart(const Groups& groups) {
  const int together = std::max(1, kTileSide / groups.inputs);
  const int tiles = tiles_for(Axis::c, groups.inputs);
  Offsets columns;
  for (int channel = 0; channel < groups.count * groups.inputs; ++channel) {
    const int size = together * groups.inputs;
    columns.push_back((channel / size * tiles * kTileSide) + (channel % size));
  }
  return bundles_of(groups, columns, ceil_div(groups.count, together), tiles).value();
}

Aligned with_columns_at(Builder& builder, const Aligned& image, const Bundles& bundles) {
  Aligned wanted = image;
  wanted.axes[1] = {{Axis::c, bundles.inputs}};
  wanted.tensor.tiling.origin[Axis::c] = 0;
  wanted.tensor.tiling.shape.cols = bundles.count * bundles.input_tiles;
  wanted.tensor = relayout(builder, image.tensor, wanted.rejoined().tiling);
  return wanted;
}

// A kernel cut into strips one stride high. Each strip meets the same picked taps, so they are
// picked once, and the strips' results are shifted and added.
struct Strips {
  Sliding sliding;  // Of one strip, over every place at which any strip reads the image.
  Dims taps;
  int count = 1;
  std::int64_t first = 0;  // The place of strip 0 for output row 0.
  std::int64_t step = 1;   // From one strip's place to the next one's.
};

Strips strips_of(const Sliding& whole, const Bundles& bundles) {
  const ops::Window& window = whole.window;
  const std::int64_t stride = window.strides[0];
  const std::int64_t count = ceil_div(window.kernel[0], stride);
  // In picks of half a tile. Adding a tile costs three.
  const std::int64_t row = 2 * window.kernel[1] * bundles.input_tiles;
  const bool pays = (stride * row) + (3 * count * bundles.output_tiles) <= window.kernel[0] * row;
  const std::int64_t skipped = window.pads_before[0] / stride;
  const std::int64_t places = std::min(whole.output[0] + ((count - 1) * window.dilations[0]),
                                       ceil_div(whole.input[0] + window.pads_before[0], stride)) -
                              skipped;
  if (!pays || places < 1 || (stride > 1 && window.dilations[0] > 1))
    return {whole, whole.useful_taps()};
  Sliding strip = whole;
  strip.window.kernel[0] = stride;
  strip.window.pads_before[0] -= skipped * stride;
  strip.output[0] = places;
  return {strip, strip.useful_taps(), static_cast<int>(count), -skipped, window.dilations[0]};
}

// For each bundle, its taps one below the other and its strips side by side.
Tensor bundle_weights(Builder& builder, const Value& weights, const Groups& groups,
                      const Bundles& bundles, const Strips& strips) {
  const int height = bundles.input_tiles * kTileSide;
  const int width = bundles.output_tiles * kTileSide;
  const auto taps = static_cast<int>(strips.taps.size());
  const std::int64_t kernel_size = weights.shape[2] * weights.shape[3];
  Tensor tensor = builder.blank(
      {1, bundles.count * taps * bundles.input_tiles, strips.count * bundles.output_tiles});
  auto kernel = weights.values()->begin();
  for (std::int64_t output = 0; output < weights.shape[0]; ++output) {
    const auto [bundle, column] = std::div(bundles.outputs[output], width);
    for (int input = 0; input < groups.inputs; ++input, kernel += kernel_size) {
      const int row = bundles.inputs[(output / groups.outputs * groups.inputs) + input] % height;
      for (int strip = 0; strip < strips.count; ++strip) {
        for (int tap = 0; tap < taps; ++tap) {
          const std::int64_t at = (strip * strips.sliding.taps()) + strips.taps[tap];
          if (at >= kernel_size) break;
          tensor.at(0, (((bundle * taps) + tap) * height) + row, (strip * width) + column) +=
              kernel[at];
        }
      }
    }
  }
  return tensor;
}

// Tile rows. All bundles of one band are done before the next, so that no op holds a whole image.
// The weights are read again for each band, so it is as high as L1 allows.
int rows_of_band(int rows, std::int64_t tiles_in_row) {
  constexpr std::int64_t kMostTiles = 1024;
  constexpr std::int64_t kRowsOfCores = 10;
  const std::vector<int> heights = divisors(rows);
  const std::int64_t most = std::max(kRowsOfCores, kMostTiles / tiles_in_row);
  return *std::prev(std::ranges::upper_bound(heights, most));
}

// `parts` has a tile row for each strip, for each tile row of the places.
Edge with_strips_added(Builder& builder, const Edge& parts, const Strips& strips, const Dims& shape,
                       TileShape tiles) {
  const std::int64_t places = strips.sliding.output[0];
  builder.check_terms(shape[0] * shape[2] * shape[3] * strips.count);
  Mix mix{.result = tiles};
  for (int pixel = 0; pixel < shape[0] * shape[2] * shape[3]; ++pixel) {
    const std::int64_t image = pixel / (shape[2] * shape[3]);
    for (int strip = 0; strip < strips.count; ++strip) {
      const std::int64_t place =
          strips.first + (pixel / shape[3] % shape[2]) + (strip * strips.step);
      if (place < 0 || place >= places) continue;
      const auto [tile, row] =
          std::div(static_cast<int>((((image * places) + place) * shape[3]) + (pixel % shape[3])),
                   kTileSide);
      mix.terms.push_back({pixel, (((tile * strips.count) + strip) * kTileSide) + row});
    }
  }
  return mixed(builder, parts, std::move(mix));
}

}  // namespace

std::optional<Value> convolved_by_bundles(Builder& builder, const Aligned& image,
                                          const Value& weights, const Sliding& sliding,
                                          bool only_in_strips) {
  const std::int64_t images = count(image.axes[0]);
  const std::int64_t group_count = count(image.axes[1]) / weights.shape[1];
  const Groups groups{static_cast<int>(group_count), static_cast<int>(weights.shape[1]),
                      static_cast<int>(weights.shape[0] / group_count)};
  Bundles bundles = bundles_in_place(groups, image);
  Bundles apart = bundles_apart(groups);
  // Moving columns transposes the image twice, so it must clearly pay.
  const bool moves = 3 * apart.products() < bundles.products();
  if (moves) bundles = std::move(apart);
  if (bundles.count == 1 || sliding.is_pointwise()) return std::nullopt;

  const Strips strips = strips_of(sliding, bundles);
  if (strips.count == 1 && only_in_strips) return std::nullopt;
  const auto taps = static_cast<int>(strips.taps.size());
  const int rows = tiles_for(Axis::r, images * strips.sliding.output_pixels());
  const int band = rows_of_band(rows, std::int64_t{taps} * bundles.count * bundles.input_tiles);
  const int bands = rows / band;
  const Edge picked = picked_taps(builder, moves ? with_columns_at(builder, image, bundles) : image,
                                  strips.sliding, strips.taps, 1, Border::zero);
  // The slices count bands, and within each its bundles.
  const Edge data = then(picked, {Tm::vslice(bands), Tm::hslice(bundles.count),
                                  Tm::vslice(band * taps), Tm::hstack(taps), Tm::vstack(band)});
  const Edge constant =
      builder.constant(bundle_weights(builder, weights, groups, bundles, strips), Role::weight);
  const Edge product = builder.op(
      {.kind = chip::Matmul{},
       .operands = {data,
                    then(constant, {Tm::broadcast(Axis::z, bands), Tm::vslice(bundles.count)})}},
      {bands * bundles.count, band, strips.count * bundles.output_tiles});
  builder.mark_main(product);

  const Dims shape{images, weights.shape[0], sliding.output[0], sliding.output[1]};
  Tiled result{.tiling = image_tiling(shape), .zeroed = kZeroed};
  result.tiling.origin[Axis::c] = bundles.outputs.front();
  for (int& column : bundles.outputs) column -= result.tiling.origin[Axis::c];
  result.tiling.digits[1] = {Axis::c, std::move(bundles.outputs)};
  result.tiling.shape.cols = bundles.count * bundles.output_tiles;
  result.edge =
      then(product, {Tm::vslice(band), Tm::hslice(strips.count), Tm::vstack(band * strips.count),
                     Tm::hstack(bundles.count), Tm::vstack(bands)});
  if (strips.count > 1)
    result.edge = with_strips_added(builder, result.edge, strips, shape, result.tiling.shape);
  return Value{shape, std::move(result)};
}

}  // namespace tw::lowering
