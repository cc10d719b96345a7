#include "compiler/lowering/views.h"

#include <algorithm>
#include <utility>

#include "compiler/graph/dims.h"
#include "compiler/lowering/arrange.h"

namespace tw::lowering {
namespace {

// Steps work on the value's own axes, whatever reshapes came before.
Value after_host_step(Value value, HostStep step, Dims shape) {
  std::vector<HostStep>& steps = std::get<OnHost>(value.where).binding.steps;
  steps.push_back({HostStep::Kind::reshape, value.shape});
  steps.push_back(std::move(step));
  return reshaped(std::move(value), std::move(shape));
}

std::vector<float> selected_values(const Value& known, std::int64_t axis, const Dims& indices) {
  const std::int64_t run = volume(std::span(known.shape).subspan(axis + 1));
  std::vector<float> values;
  for (auto block = known.values()->begin(); block != known.values()->end();
       block += known.shape[axis] * run) {
    for (const std::int64_t index : indices)
      std::copy_n(block + (index * run), run, std::back_inserter(values));
  }
  return values;
}

}  // namespace

Value reshaped(Value value, Dims shape) {
  value.shape = std::move(shape);
  return value;
}

Value with_axes_permuted(Builder& builder, const Value& value, const Dims& permutation) {
  Dims shape = permuted(value.shape, permutation);
  Dims moved = permutation;
  std::erase_if(moved, [&](std::int64_t axis) { return value.shape[axis] == 1; });
  if (std::ranges::is_sorted(moved)) return reshaped(value, std::move(shape));
  if (value.on_host() != nullptr) {
    return after_host_step(value, {HostStep::Kind::permute, permutation}, std::move(shape));
  }
  Aligned view = aligned(builder, value);
  std::vector<Digits> axes;
  for (const std::int64_t axis : permutation) axes.push_back(std::move(view.axes[axis]));
  view.axes = std::move(axes);
  return {std::move(shape), view.rejoined()};
}

Value expanded(Builder& builder, const Value& value, const Dims& shape) {
  if (volume(value.shape) == volume(shape)) return reshaped(value, shape);
  const Dims small = with_rank(value.shape, shape.size());
  Aligned view = aligned(builder, reshaped(value, small));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (small[axis] != shape[axis]) view.axes[axis] = {Digit::repeat(shape[axis])};
  }
  return {shape, view.rejoined()};
}

Value unexpanded(Value value) {
  if (const std::vector<float>* values = value.values()) {
    const bool uniform = std::ranges::adjacent_find(*values, std::not_equal_to{}) == values->end();
    return uniform ? Value::known(Dims(value.shape.size(), 1), {values->front()}) : value;
  }
  auto* tensor = std::get_if<Tiled>(&value.where);
  if (tensor == nullptr) return value;
  std::optional<std::vector<Digits>> axes = by_axis(tensor->tiling.digits, value.shape);
  if (!axes) return value;
  for (std::size_t axis = 0; axis < axes->size(); ++axis) {
    if (!std::ranges::all_of((*axes)[axis], &Digit::repeats)) continue;
    (*axes)[axis].clear();
    value.shape[axis] = 1;
  }
  tensor->tiling.digits = joined(*axes);
  return value;
}

Value selected(Builder& builder, const Value& value, std::int64_t axis, const Dims& indices) {
  Dims shape = value.shape;
  shape[axis] = std::ssize(indices);
  if (value.values() != nullptr)
    return Value::known(std::move(shape), selected_values(value, axis, indices));
  Aligned view = with_straight_axis(builder, value, axis);
  const Axis along = main_direction(view.axes[axis]);
  const Offsets before = weighted_offsets(view.axes[axis], {{1, 1, 1}});
  const int first = before[indices.front()];
  Digit digit{.axis = along};
  for (const std::int64_t index : indices) digit.offsets.push_back(before[index] - first);
  view.axes[axis] = merged({digit});
  view.tensor.tiling.origin[along] += first;
  view.tensor.zeroed[along] = false;  // What was passed over is padding now.
  return {std::move(shape), view.rejoined()};
}

Value padded_on_host(Value value, const Dims& before, const Dims& after) {
  Dims shape = value.shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) shape[axis] += before[axis] + after[axis];
  if (shape == value.shape) return value;
  Dims amounts = before;
  amounts.insert(amounts.end(), after.begin(), after.end());
  return after_host_step(std::move(value), {HostStep::Kind::pad, std::move(amounts)},
                         std::move(shape));
}

}  // namespace tw::lowering
