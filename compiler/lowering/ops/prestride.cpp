#include "compiler/lowering/ops/prestride.h"

#include <utility>

#include "compiler/graph/dims.h"
#include "compiler/lowering/views.h"
#include "support/arithmetic.h"

namespace tw::lowering {
namespace {

// Rounds towards minus infinity.
std::int64_t floor_div(std::int64_t value, std::int64_t divisor) {
  return (value / divisor) - (value % divisor < 0 ? 1 : 0);
}

struct Blocks {
  ops::Pair size;
  std::int64_t neighbours = 1;
  Sliding sliding;
};

Blocks blocks_of(const Sliding& sliding, std::int64_t neighbours) {
  const ops::Pair strides = sliding.window.strides;
  Blocks blocks{{strides[0], strides[1] * neighbours},
                neighbours,
                {.output = {sliding.output[0], sliding.output[1] / neighbours}}};
  const ops::Pair first = sliding.position(0, 0);
  const ops::Pair last = sliding.position(neighbours - 1, sliding.taps() - 1);
  for (const int axis : {0, 1}) {
    const std::int64_t size = blocks.size[axis];
    blocks.sliding.input[axis] = ceil_div(sliding.input[axis], size);
    blocks.sliding.window.pads_before[axis] = -floor_div(first[axis], size);
    blocks.sliding.window.kernel[axis] =
        floor_div(last[axis], size) - floor_div(first[axis], size) + 1;
  }
  return blocks;
}

// In dense tile products, of which picking a tile costs about three.
std::int64_t work_of(const Sliding& sliding, std::int64_t batch, std::int64_t channels,
                     std::int64_t output_tiles) {
  const std::int64_t picked = sliding.taps() * tiles_for(Axis::r, batch * sliding.output_pixels()) *
                              tiles_for(Axis::c, channels);
  return picked * (output_tiles + (sliding.is_pointwise() ? 0 : 3));
}

std::optional<Blocks> best_blocks(const Dims& input, std::int64_t outputs, const Sliding& sliding) {
  constexpr std::int64_t kFewestPixels = std::int64_t{16} * kTileSide;  // To share among cores.
  const int output_tiles = tiles_for(Axis::c, outputs);
  std::int64_t least = work_of(sliding, input[0], input[1], output_tiles);
  std::optional<Blocks> best;
  for (const std::int64_t neighbours : {1, 2, 4, 8}) {
    const Blocks blocks = blocks_of(sliding, sliding.output[1] % neighbours == 0 ? neighbours : 1);
    if (blocks.neighbours > 1 && input[0] * blocks.sliding.output_pixels() < kFewestPixels) break;
    const std::int64_t work = work_of(blocks.sliding, input[0], input[1] * volume(blocks.size),
                                      blocks.neighbours * output_tiles);
    // Neighbours side by side make the next op's edge harder to route, so they must clearly pay.
    if (blocks.neighbours == 1 ? work >= least : 5 * work > 4 * least) continue;
    least = work;
    best = blocks;
  }
  return best;
}

Value blocked_input(Builder& builder, const Value& x, const Blocks& blocks) {
  const auto [high, wide] = blocks.size;
  const auto [rows, cols] = blocks.sliding.input;
  const Value whole =
      padded_on_host(x, Dims(4), {0, 0, (rows * high) - x.shape[2], (cols * wide) - x.shape[3]});
  const Value split = reshaped(whole, {x.shape[0], x.shape[1], rows, high, cols, wide});
  return reshaped(with_axes_permuted(builder, split, {0, 1, 3, 5, 2, 4}),
                  {x.shape[0], x.shape[1] * high * wide, rows, cols});
}

Value blocked_weights(const Value& weights, const Sliding& sliding, const Blocks& blocks) {
  const auto [high, wide] = blocks.size;
  const ops::Window& window = blocks.sliding.window;
  const std::int64_t channels = weights.shape[1];
  const std::int64_t pitch = blocks.neighbours == 1
                                 ? weights.shape[0]
                                 : std::int64_t{tiles_for(Axis::c, weights.shape[0])} * kTileSide;
  const Dims shape{blocks.neighbours * pitch, channels * high * wide, window.kernel[0],
                   window.kernel[1]};
  std::vector<float> values(volume(shape));
  for (std::int64_t neighbour = 0; neighbour < blocks.neighbours; ++neighbour) {
    for (std::int64_t index = 0; index < std::ssize(*weights.values()); ++index) {
      const ops::Pair position = sliding.position(neighbour, index % sliding.taps());
      const std::int64_t row = position[0] + (window.pads_before[0] * high);
      const std::int64_t col = position[1] + (window.pads_before[1] * wide);
      const std::int64_t plane = (neighbour * pitch * channels) + (index / sliding.taps());
      const std::int64_t phase = (((plane * high) + (row % high)) * wide) + (col % wide);
      values[(phase * blocks.sliding.taps()) + (row / high * shape[3]) + (col / wide)] =
          (*weights.values())[index];
    }
  }
  return Value::known(shape, std::move(values));
}

}  // namespace

std::optional<Prestrided> prestrided(Builder& builder, const Value& x, const Value& weights,
                                     const Sliding& sliding) {
  // A stride that leaps out of the image would only make the host pad.
  for (const int axis : {0, 1}) {
    if (sliding.window.strides[axis] > sliding.input[axis]) return std::nullopt;
  }
  const std::optional<Blocks> blocks = best_blocks(x.shape, weights.shape[0], sliding);
  if (!blocks) return std::nullopt;
  return Prestrided{blocked_input(builder, x, *blocks), blocked_weights(weights, sliding, *blocks),
                    blocks->sliding, blocks->neighbours};
}

Value from_blocks(Builder& builder, const Value& blocks, std::int64_t neighbours,
                  const Dims& shape) {
  if (neighbours == 1) return blocks;
  Value view = reshaped(blocks, {shape[0], neighbours, blocks.shape[1] / neighbours, shape[2],
                                 shape[3] / neighbours});
  view = selected(builder, view, 2, identity_permutation(shape[1]));
  return reshaped(with_axes_permuted(builder, view, {0, 2, 3, 4, 1}), shape);
}

}  // namespace tw::lowering
