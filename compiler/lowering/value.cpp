#include "compiler/lowering/value.h"

#include <algorithm>
#include <utility>

#include "compiler/graph/dims.h"
#include "compiler/lowering/long_vectors.h"
#include "compiler/lowering/tiles/host_steps.h"
#include "compiler/lowering/tiles/relayout.h"
#include "compiler/lowering/tiles/tile_moves.h"
#include "support/arithmetic.h"

namespace tw::lowering {
namespace {

// Copies row 0 to every row of a tensor one tile high, or column 0 to every column.
void spread(Tensor& tensor, Axis axis) {
  for (int t = 0; t < tensor.shape.t; ++t) {
    for (std::int64_t row = 0; row < tensor.rows(); ++row) {
      for (std::int64_t col = 0; col < tensor.cols(); ++col) {
        tensor.at(t, row, col) = axis == Axis::r ? tensor.at(t, 0, col) : tensor.at(t, row, 0);
      }
    }
  }
}

// Writes `values`, repeated along the axes on which `shape` has 1, at the sums of `offsets`.
void scatter(const float* values, std::span<const std::int64_t> shape,
             std::span<const Offsets> offsets, float* to) {
  if (shape.empty()) {
    *to = *values;
    return;
  }
  const std::int64_t step = shape.front() == 1 ? 0 : volume(shape.subspan(1));
  for (const int offset : offsets.front()) {
    scatter(values, shape.subspan(1), offsets.subspan(1), to + offset);
    values += step;
  }
}

// The fewest leading tile columns of which `tensor` is a repetition, as it is when every head has
// the same constant.
Tensor one_period(Tensor tensor) {
  for (const int tiles : divisors(tensor.shape.cols)) {
    if (tiles == tensor.shape.cols) break;
    Tensor period{.shape = with_tiles(tensor.shape, Axis::c, tiles)};
    auto row = tensor.values.begin();
    for (; row != tensor.values.end() && std::equal(row + period.cols(), row + tensor.cols(), row);
         row += tensor.cols()) {
      period.values.insert(period.values.end(), row, row + period.cols());
    }
    if (row == tensor.values.end()) return period;
  }
  return tensor;
}

}  // namespace

Value Value::known(Dims shape, std::vector<float> values) {
  return {std::move(shape), Known{std::make_shared<const std::vector<float>>(std::move(values))}};
}

const std::vector<float>* Value::values() const {
  const auto* known = std::get_if<Known>(&where);
  return known != nullptr ? known->values.get() : nullptr;
}

Tiled placed(Builder& builder, const Value& value, const Tiling& tiling) {
  if (value.values() != nullptr) {
    return placed_constant(builder, *value.values(), {volume(value.shape)}, {&tiling.digits, 1},
                           tiling);
  }
  if (value.on_host() != nullptr) {
    if (const std::optional<HostRoute> route = host_writes(tiling)) {
      HostBinding binding = value.on_host()->binding;
      binding.steps.insert(binding.steps.end(), route->steps.begin(), route->steps.end());
      binding.extent = route->extent;
      return {builder.input(std::move(binding), tiling.shape), tiling, kZeroed};
    }
  }
  return relayout(builder, tiled(builder, value), tiling);
}

Tiled tiled(Builder& builder, const Value& value) {
  if (value.on_chip() != nullptr) return *value.on_chip();
  if (value.on_host() != nullptr && value.on_host()->wraps) {
    if (const std::optional<Tiling> tiling = wrapped_tiling(value.shape))
      return placed(builder, value, *tiling);
  }
  const bool is_image = value.on_host() != nullptr && value.on_host()->is_image;
  return placed(builder, value, is_image ? image_tiling(value.shape) : matrix_tiling(value.shape));
}

Tiled Aligned::rejoined() const {
  return {tensor.edge, {joined(axes), tensor.tiling.origin, tensor.tiling.shape}, tensor.zeroed};
}

Aligned aligned(Builder& builder, const Value& value) {
  Tiled tensor = tiled(builder, value);
  std::optional<std::vector<Digits>> axes = by_axis(tensor.tiling.digits, value.shape);
  if (!axes) {
    tensor = relayout(builder, std::move(tensor), matrix_tiling(value.shape));
    axes = by_axis(tensor.tiling.digits, value.shape);
  }
  return {std::move(tensor), std::move(*axes)};
}

Tiled placed_constant(Builder& builder, const std::vector<float>& values, const Dims& shape,
                      std::span<const Digits> axes, const Tiling& tiling, Role role) {
  PerAxis<bool> varies;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    for (const Axis along : kAxes) varies[along] |= shape[axis] > 1 && count(axes[axis], along) > 1;
  }

  TileShape stored = tiling.shape;
  for (const Axis along : kAxes) stored = varies[along] ? stored : with_tiles(stored, along, 1);
  Tensor tensor = builder.blank(stored);
  PerAxis<int> strides{
      {static_cast<int>(tensor.rows() * tensor.cols()), static_cast<int>(tensor.cols()), 1}};
  int origin = 0;
  for (const Axis along : kAxes) {
    if (!varies[along]) strides[along] = 0;
    origin += strides[along] * tiling.origin[along];
  }
  std::vector<Offsets> offsets;
  for (Digits digits : axes) {
    std::erase_if(digits,
                  [&](const Digit& digit) { return !digit.repeats() && !varies[digit.axis]; });
    offsets.push_back(weighted_offsets(digits, strides));
  }
  scatter(values.data(), shape, offsets, &tensor.values[origin]);
  for (const Axis along : {Axis::r, Axis::c}) {
    if (!varies[along]) spread(tensor, along);
  }
  if (role == Role::coefficient) tensor = one_period(std::move(tensor));
  const Tms repeats = broadcasts(tensor.shape, tiling.shape);
  varies[Axis::z] = false;
  return {then(builder.constant(std::move(tensor), role), repeats), tiling, varies};
}

Edge padding_mask(Builder& builder, const Tiling& tiling, std::span<const Axis> along, float inside,
                  float outside) {
  TileShape stored;
  PerAxis<std::vector<bool>> used;
  for (const Axis axis : kAxes) {
    const bool varies = std::ranges::count(along, axis) > 0 && has_padding(tiling, axis);
    used[axis] = varies ? occupied(tiling, axis) : std::vector<bool>(tile_span(axis), true);
    stored = with_tiles(stored, axis, static_cast<int>(used[axis].size()) / tile_span(axis));
  }
  Tensor tensor = builder.blank(stored);
  auto value = tensor.values.begin();
  for (const bool slice : used[Axis::z]) {
    for (const bool row : used[Axis::r]) {
      for (const bool col : used[Axis::c]) *value++ = slice && row && col ? inside : outside;
    }
  }
  return then(builder.constant(std::move(tensor)), broadcasts(stored, tiling.shape));
}

}  // namespace tw::lowering
