#include "compiler/lowering/ops/convolution.h"

#include <algorithm>
#include <utility>

#include "compiler/graph/dims.h"
#include "compiler/lowering/arrange.h"
#include "compiler/lowering/ops/linear_map.h"
#include "compiler/lowering/ops/matmul.h"
#include "compiler/lowering/ops/window.h"
#include "compiler/lowering/tiles/relayout.h"
#include "compiler/lowering/tiles/tile_moves.h"
#include "compiler/lowering/views.h"
#include "support/arithmetic.h"

namespace tw::lowering {
namespace {

struct Convolution {
  Value x;
  Value weights;  // [M, C / groups, kH, kW]
  Sliding sliding;
  std::int64_t groups = 1;
};

// Rounds towards minus infinity.
std::int64_t floor_div(std::int64_t value, std::int64_t divisor) {
  return (value / divisor) - (value % divisor < 0 ? 1 : 0);
}

// How a strided window slides over blocks of stride × stride pixels: one block at a time.
Sliding over_blocks(const Sliding& sliding) {
  const ops::Window& window = sliding.window;
  Sliding blocks{.output = sliding.output};
  for (const int axis : {0, 1}) {
    const std::int64_t stride = window.strides[axis];
    const std::int64_t last =
        ((window.kernel[axis] - 1) * window.dilations[axis]) - window.pads_before[axis];
    blocks.input[axis] = ceil_div(sliding.input[axis], stride);
    blocks.window.pads_before[axis] = -floor_div(-window.pads_before[axis], stride);
    blocks.window.kernel[axis] = floor_div(last, stride) + blocks.window.pads_before[axis] + 1;
  }
  return blocks;
}

bool prestride_pays(const Convolution& conv) {
  if (conv.x.on_host() == nullptr || conv.groups > 1) return false;
  const ops::Pair strides = conv.sliding.window.strides;
  const std::int64_t channels = conv.x.shape[1];
  return over_blocks(conv.sliding).taps() * tiles_for(Axis::c, channels * strides[0] * strides[1]) <
         conv.sliding.taps() * tiles_for(Axis::c, channels);
}

// The host makes each block of pixels one pixel with more channels, which fill the tiles better.
Convolution prestrided(Builder& builder, const Convolution& conv) {
  const Sliding blocks = over_blocks(conv.sliding);
  const auto [high, wide] = conv.sliding.window.strides;
  const auto [rows, cols] = blocks.input;
  const std::int64_t batch = conv.x.shape[0];
  const std::int64_t channels = conv.x.shape[1];
  Value x = padded_on_host(
      conv.x, Dims(4), {0, 0, (rows * high) - conv.x.shape[2], (cols * wide) - conv.x.shape[3]});
  x = with_axes_permuted(builder, reshaped(x, {batch, channels, rows, high, cols, wide}),
                         {0, 1, 3, 5, 2, 4});

  const Dims shape{conv.weights.shape[0], channels * high * wide, blocks.window.kernel[0],
                   blocks.window.kernel[1]};
  std::vector<float> weights(volume(shape));
  auto value = conv.weights.values()->begin();
  for (std::int64_t plane = 0; plane < shape[0] * channels; ++plane) {
    for (std::int64_t tap = 0; tap < conv.sliding.taps(); ++tap) {
      const ops::Pair position = conv.sliding.position(0, tap);
      const std::int64_t row = position[0] + (blocks.window.pads_before[0] * high);
      const std::int64_t col = position[1] + (blocks.window.pads_before[1] * wide);
      const std::int64_t phase = (((plane * high) + (row % high)) * wide) + (col % wide);
      weights[(phase * blocks.taps()) + (row / high * shape[3]) + (col / wide)] = *value++;
    }
  }
  return {reshaped(x, {batch, shape[1], rows, cols}), Value::known(shape, std::move(weights)),
          blocks};
}

bool reads_own_pixel(const Sliding& sliding, const Dims& taps) {
  if (taps.size() > 1 || sliding.input != sliding.output) return false;
  const std::int64_t last = sliding.output_pixels() - 1;
  return sliding.source(0, taps[0]) == 0 && sliding.source(last, taps[0]) == last;
}

// The `depthwise` op keeps each column of tiles to itself.
bool groups_stay_in_their_tiles(const Convolution& conv, const Aligned& image) {
  if (conv.groups == 1 || conv.weights.shape[0] != conv.x.shape[1]) return false;
  const Offsets columns = columns_of(image, 1);
  if (std::ranges::count(occupied(image.tensor.tiling, Axis::c), true) < std::ssize(columns))
    return false;
  for (std::size_t channel = 0; channel < columns.size(); ++channel) {
    const int first = columns[channel - (channel % conv.weights.shape[1])];
    if (columns[channel] / kTileSide != first / kTileSide) return false;
  }
  return true;
}

// The weights of tap i lie `pitch` tile rows below those of tap i - 1. `rows` and `cols` place the
// input and output channels.
Tensor tap_weights(Builder& builder, const Convolution& conv, const Dims& taps, int pitch,
                   const Offsets& rows, const Offsets& cols, int width) {
  Tensor tensor = builder.blank({1, static_cast<int>(taps.size()) * pitch, width});
  const std::int64_t inputs = conv.weights.shape[1];
  const std::int64_t outputs = conv.weights.shape[0] / conv.groups;
  // A tile's width of outputs at a time keeps both the reads and the writes in the cache.
  for (std::int64_t first = 0; first < std::ssize(cols); first += kTileSide) {
    const std::int64_t last = std::min(first + kTileSide, std::ssize(cols));
    for (std::int64_t input = 0; input < inputs; ++input) {
      for (std::int64_t tap = 0; tap < std::ssize(taps); ++tap) {
        for (std::int64_t output = first; output < last; ++output) {
          const std::int64_t row =
              (tap * pitch * kTileSide) + rows[(output / outputs * inputs) + input];
          tensor.at(0, row, cols[output]) +=
              (*conv.weights
                    .values())[(((output * inputs) + input) * conv.sliding.taps()) + taps[tap]];
        }
      }
    }
  }
  return tensor;
}

// A row for each output pixel, with the channels of its taps side by side. The tiling has the
// result's rows, and still the input's channels and columns.
Aligned patches(Builder& builder, Aligned image, const Sliding& sliding, const Dims& taps) {
  if (reads_own_pixel(sliding, taps)) return image;
  const Tiling pixels =
      image_tiling({count(image.axes[0]), 1, sliding.output[0], sliding.output[1]});
  const int rows = pixels.shape.rows;
  const auto tap_count = static_cast<int>(taps.size());
  Tiled& tensor = image.tensor;
  tensor.edge = then(picked_taps(builder, image, sliding, taps, 1, Border::zero),
                     {Tm::vslice(rows * tap_count), Tm::hstack(tap_count), Tm::vstack(rows)});
  for (const int axis : {0, 2, 3}) image.axes[axis] = {pixels.digits[axis]};
  tensor.tiling.origin[Axis::z] = tensor.tiling.origin[Axis::r] = 0;
  tensor.tiling.shape = {1, rows, tensor.tiling.shape.cols};
  tensor.zeroed[Axis::r] = true;
  return image;
}

Value convolved(Builder& builder, const Convolution& conv, const Dims& shape) {
  const Aligned image = with_channels_on_columns(builder, conv.x);
  const Dims taps = conv.sliding.useful_taps();
  const bool depthwise = groups_stay_in_their_tiles(conv, image);
  const int pitch = depthwise ? 1 : image.tensor.tiling.shape.cols;
  Offsets rows = columns_of(image, 1);
  for (int& row : rows) row %= pitch * kTileSide;

  Aligned view = patches(builder, image, conv.sliding, taps);
  if (!depthwise) {
    view.axes[1] = {Digit::strided(Axis::c, shape[1])};
    view.tensor.tiling.origin[Axis::c] = 0;
    view.tensor.tiling.shape.cols = tiles_for(Axis::c, shape[1]);
  }
  Tiled result = in_one_slice(view.rejoined());
  Tensor weights =
      tap_weights(builder, conv, taps, pitch, rows, columns_of(view, 1), result.tiling.shape.cols);
  result.edge = times_weights(builder, depthwise ? OpKind::depthwise : OpKind::matmul, result.edge,
                              std::move(weights));
  result.zeroed[Axis::c] = true;
  return {shape, std::move(result)};
}

// `[C, M / groups, taps]` as a matrix `[C, taps * M]`.
Value weights_by_tap(const Value& weights, std::int64_t groups) {
  const std::int64_t channels = weights.shape[0];
  const std::int64_t outputs = weights.shape[1];
  const std::int64_t taps = weights.shape[2] * weights.shape[3];
  std::vector<float> matrix(channels * taps * outputs * groups);
  auto value = weights.values()->begin();
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    const std::int64_t group = channel / (channels / groups);
    for (std::int64_t output = 0; output < outputs; ++output) {
      for (std::int64_t tap = 0; tap < taps; ++tap) {
        matrix[(((((channel * taps) + tap) * groups) + group) * outputs) + output] = *value++;
      }
    }
  }
  return Value::known({channels, taps * outputs * groups}, std::move(matrix));
}

}  // namespace

Value convolution(Builder& builder, const ops::Conv& op, const Value& x, const Value& weights,
                  const Dims& shape) {
  const Convolution conv{
      x, weights, {op.window, image_size(x.shape), image_size(shape)}, op.groups};
  builder.check_terms(conv.sliding.taps() * conv.sliding.output_pixels());
  return convolved(builder, prestride_pays(conv) ? prestrided(builder, conv) : conv, shape);
}

// Each input pixel's contribution to each tap is one matmul; a sparse matmul then adds those that
// meet. Unlike a convolution over inserted zeros, this multiplies nothing in vain.
Value transposed_convolution(Builder& builder, const ops::ConvTranspose& op, const Value& x,
                             const Value& weights, const Dims& shape) {
  const Sliding backwards{op.window, image_size(shape), image_size(x.shape)};
  const std::int64_t taps = backwards.taps();
  const std::int64_t pixels = backwards.output_pixels();
  builder.check_terms(taps * pixels);
  builder.check_size(
      {static_cast<int>(taps), tiles_for(Axis::r, x.shape[1]), tiles_for(Axis::c, shape[1])});
  const Value image{x.shape, with_channels_on_columns(builder, x).tensor};
  Value parts = matmul(builder, with_axes_permuted(builder, image, {0, 2, 3, 1}),
                       weights_by_tap(weights, op.groups), shape[1]);

  // Taps to the slices, which is a TM, so that only rows have to be mixed.
  parts.shape = {shape[0], pixels, taps, shape[1]};
  Aligned view = aligned(builder, parts);
  view.axes[2] = {Digit::strided(Axis::z, taps)};
  parts.where =
      relayout(builder, view.tensor, packed(packed(view.rejoined().tiling, Axis::z), Axis::c));

  std::vector<Term> terms;
  for (std::int64_t part = 0; part < pixels * taps; ++part) {
    if (const std::optional<std::int64_t> to = backwards.source(part / taps, part % taps)) {
      terms.push_back({static_cast<int>(*to), static_cast<int>(part)});
    }
  }
  const Value sums = mapped_along(builder, reshaped(parts, {shape[0], pixels * taps, shape[1]}), 1,
                                  backwards.input_pixels(), terms);
  return reshaped(with_axes_permuted(builder, sums, {0, 2, 1}), shape);
}

}  // namespace tw::lowering
