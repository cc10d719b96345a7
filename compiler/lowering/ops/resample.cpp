#include "compiler/lowering/ops/resample.h"

#include <algorithm>
#include <utility>

#include "compiler/graph/dims.h"
#include "compiler/lowering/ops/elementwise.h"
#include "compiler/lowering/ops/linear_map.h"
#include "compiler/lowering/views.h"

namespace tw::lowering {
namespace {

// The position that each result copies, if the map does no more than that.
std::optional<Dims> as_selection(const ops::AxisMap& map) {
  if (std::ssize(map.to) != map.size) return std::nullopt;
  Dims indices(map.size, -1);
  for (std::size_t term = 0; term < map.to.size(); ++term) {
    if (map.weights[term] != 1 || std::exchange(indices[map.to[term]], map.from[term]) >= 0)
      return std::nullopt;
  }
  return indices;
}

Value amid_zeros(Builder& builder, Value x, const Dims& before, const Dims& after) {
  if (x.on_host() != nullptr) return padded_on_host(std::move(x), before, after);
  for (std::int64_t axis = 0; axis < std::ssize(before); ++axis) {
    if (before[axis] + after[axis] == 0) continue;
    std::vector<Term> terms;
    for (int from = 0; from < x.shape[axis]; ++from)
      terms.push_back({from + static_cast<int>(before[axis]), from});
    x = mapped_along(builder, x, axis, before[axis] + x.shape[axis] + after[axis], terms);
  }
  return x;
}

// The pad's value where a result of `shape` has it, else 0. Axes that are not padded have size 1.
Value border(const ops::Pad& op, Dims shape) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (op.before[axis] + op.after[axis] == 0) shape[axis] = 1;
  }
  const Dims strides = row_major_strides(shape);
  std::vector<float> values(volume(shape));
  for (std::int64_t index = 0; index < std::ssize(values); ++index) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::int64_t position = index / strides[axis] % shape[axis];
      if (position < op.before[axis] || position >= shape[axis] - op.after[axis])
        values[index] = op.value;
    }
  }
  return Value::known(std::move(shape), std::move(values));
}

}  // namespace

Value slice(Builder& builder, const ops::Slice& op, const Value& x) {
  Dims indices;
  for (std::int64_t index = 0; index < op.count; ++index)
    indices.push_back(op.start + (index * op.step));
  return selected(builder, x, op.axis, indices);
}

Value resample(Builder& builder, const ops::Resample& op, Value x) {
  for (const ops::AxisMap& map : op.maps) {
    if (const std::optional<Dims> indices = as_selection(map)) {
      x = selected(builder, x, map.axis, *indices);
      continue;
    }
    std::vector<Term> terms;
    for (std::size_t term = 0; term < map.to.size(); ++term) {
      terms.push_back(
          {static_cast<int>(map.to[term]), static_cast<int>(map.from[term]), map.weights[term]});
    }
    x = mapped_along(builder, x, map.axis, map.size, terms);
  }
  return x;
}

Value pad(Builder& builder, const ops::Pad& op, Value x) {
  x = amid_zeros(builder, std::move(x), op.before, op.after);
  return op.value == 0 ? x : binary(builder, OpKind::add, x, border(op, x.shape));
}

}  // namespace tw::lowering
