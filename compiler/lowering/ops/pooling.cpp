#include "compiler/lowering/ops/pooling.h"

#include <utility>

#include "compiler/lowering/arrange.h"
#include "compiler/lowering/ops/linear_map.h"
#include "compiler/lowering/ops/reductions.h"
#include "compiler/lowering/ops/window.h"
#include "compiler/lowering/tiles/tile_moves.h"
#include "compiler/lowering/views.h"

namespace tw::lowering {
namespace {

// A band is one slice of the reduction: tall enough to share among cores, short enough for L1.
int band_height(int rows) {
  constexpr int kTallest = 16;
  int band = kTallest;
  while (rows % band != 0) --band;
  return band;
}

Value greatest_tap(Builder& builder, const Value& x, const Sliding& sliding) {
  Aligned view = with_channels_on_columns(builder, x);
  const Dims shape{x.shape[0], x.shape[1], sliding.output[0], sliding.output[1]};
  const Tiling pixels = image_tiling(shape);
  const Dims taps = sliding.useful_taps();
  const auto tap_count = static_cast<int>(taps.size());
  const int band = band_height(pixels.shape.rows);
  const int bands = pixels.shape.rows / band;

  Tiled& tensor = view.tensor;
  tensor.edge = picked_taps(builder, view, sliding, taps, band, Border::repeat);
  if (tap_count > 1) {
    const Edge greatest =
        builder.op({.kind = chip::Reduce{.dim = Axis::z, .z = tap_count},
                    .operands = {then(tensor.edge, {Tm::vslice(bands * tap_count)})}},
                   {bands, band, tensor.tiling.shape.cols});
    tensor.edge = then(greatest, {Tm::vstack(bands)});
  }
  for (const int axis : {0, 2, 3}) view.axes[axis] = {pixels.digits[axis]};
  tensor.tiling.origin[Axis::z] = tensor.tiling.origin[Axis::r] = 0;
  tensor.tiling.shape = {1, pixels.shape.rows, tensor.tiling.shape.cols};
  tensor.zeroed[Axis::r] = true;
  return {shape, view.rejoined()};
}

// The part of `sliding` that runs along `axis`, over an image of `input` pixels.
Sliding only_along(const Sliding& sliding, int axis, ops::Pair input) {
  Sliding part{.input = input, .output = input};
  part.output[axis] = sliding.output[axis];
  part.window.kernel[axis] = sliding.window.kernel[axis];
  part.window.strides[axis] = sliding.window.strides[axis];
  part.window.dilations[axis] = sliding.window.dilations[axis];
  part.window.pads_before[axis] = sliding.window.pads_before[axis];
  return part;
}

// Rows that a pool reads, picks and writes.
std::int64_t work_of(const Sliding& sliding) {
  return sliding.input_pixels() + ((sliding.taps() + 1) * sliding.output_pixels());
}

bool covers_the_image(const Sliding& sliding) {
  return sliding.output_pixels() == 1 &&
         std::ssize(sliding.useful_taps()) == sliding.input_pixels() && sliding.input_pixels() > 1;
}

}  // namespace

Value max_pool(Builder& builder, const ops::MaxPool& op, const Value& x, const Dims& shape) {
  const Sliding both{op.window, image_size(x.shape), image_size(shape)};
  builder.check_terms(both.taps() * both.output_pixels());
  if (covers_the_image(both)) return reduce(builder, ops::ReduceFunction::max, x, {2, 3});
  const Sliding down = only_along(both, 0, both.input);
  const Sliding sideways = only_along(both, 1, down.output);
  // Two more ops are worth it only for a clear saving.
  if (4 * (work_of(down) + work_of(sideways)) >= 3 * work_of(both))
    return greatest_tap(builder, x, both);
  return greatest_tap(builder, greatest_tap(builder, x, down), sideways);
}

Value average_pool(Builder& builder, const ops::AveragePool& op, const Value& x,
                   const Dims& shape) {
  const Sliding sliding{op.window, image_size(x.shape), image_size(shape)};
  builder.check_terms(sliding.taps() * sliding.output_pixels());
  std::vector<Term> terms;
  for (int pixel = 0; pixel < sliding.output_pixels(); ++pixel) {
    const std::size_t first = terms.size();
    int counted = 0;
    for (std::int64_t tap = 0; tap < sliding.taps(); ++tap) {
      const ops::Pair position = sliding.position(pixel, tap);
      const auto counts = [&](int axis) {
        return position[axis] >= -op.counted_before[axis] &&
               position[axis] < sliding.input[axis] + op.counted_after[axis];
      };
      counted += counts(0) && counts(1) ? 1 : 0;
      if (const auto source = sliding.source(pixel, tap))
        terms.push_back({pixel, static_cast<int>(*source)});
    }
    for (Term& term : std::span(terms).subspan(first)) term.weight /= static_cast<float>(counted);
  }
  const Value image{{x.shape[0], x.shape[1], sliding.input_pixels()},
                    with_channels_on_columns(builder, x).tensor};
  return reshaped(mapped_along(builder, image, 2, sliding.output_pixels(), terms), shape);
}

}  // namespace tw::lowering
