#include "compiler/lowering/ops/convolution.h"

#include <algorithm>
#include <utility>

#include "compiler/lowering/arrange.h"
#include "compiler/lowering/ops/grouped_convolution.h"
#include "compiler/lowering/ops/linear_map.h"
#include "compiler/lowering/ops/matmul.h"
#include "compiler/lowering/ops/prestride.h"
#include "compiler/lowering/tiles/relayout.h"
#include "compiler/lowering/tiles/tile_moves.h"
#include "compiler/lowering/views.h"

namespace tw::lowering {
namespace {

struct Convolution {
  Value x;
  Value weights;  // [M, C / groups, kH, kW]
  Sliding sliding;
  std::int64_t groups = 1;
};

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
  if (sliding.is_pointwise()) return image;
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

Value convolved(Builder& builder, const Convolution& conv) {
  const Dims shape{conv.x.shape[0], conv.weights.shape[0], conv.sliding.output[0],
                   conv.sliding.output[1]};
  const Aligned image = with_channels_on_columns(builder, conv.x);
  const bool depthwise = groups_stay_in_their_tiles(conv, image);
  if (conv.groups > 1) {
    if (auto result = convolved_by_bundles(builder, image, conv.weights, conv.sliding, depthwise))
      return std::move(*result);
  }
  const Dims taps = conv.sliding.useful_taps();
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
  result.edge = times_weights(builder, depthwise ? ChipOp(chip::Depthwise{}) : chip::Matmul{},
                              result.edge, std::move(weights));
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
  if (x.on_host() != nullptr && op.groups == 1) {
    if (const std::optional<Prestrided> blocks = prestrided(builder, x, weights, conv.sliding)) {
      const Value result = convolved(builder, {blocks->x, blocks->weights, blocks->sliding});
      return from_blocks(builder, result, blocks->neighbours, shape);
    }
  }
  return convolved(builder, conv);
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
