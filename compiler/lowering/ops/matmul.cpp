#include "compiler/lowering/ops/matmul.h"

#include <utility>

#include "compiler/graph/dims.h"
#include "compiler/lowering/arrange.h"
#include "compiler/lowering/ops/elementwise.h"
#include "compiler/lowering/ops/long_products.h"
#include "compiler/lowering/tiles/relayout.h"

namespace tw::lowering {
namespace {

// Columns of zeros between the heads cost less than a picker that opens the gaps afterwards.
Tiling result_columns(std::int64_t width, std::int64_t head_size) {
  if (head_size == 0) return packed({Digit::strided(Axis::c, width)});
  const std::int64_t heads = width / head_size;
  const int tiles = tiles_for(Axis::c, head_size);
  return {.digits = {Digit::strided(Axis::c, heads, tiles * kTileSide),
                     Digit::strided(Axis::c, head_size)},
          .shape = {1, 1, static_cast<int>(heads) * tiles}};
}

// The weights' rows go wherever the activation has its columns, so any order and gaps are free.
Value by_weights(Builder& builder, const Value& a, const Value& b, Dims shape,
                 std::int64_t head_size) {
  const auto inner = std::ssize(a.shape) - 1;
  Aligned view = with_axis_on_columns(builder, a, inner);
  const Offsets rows = columns_of(view, inner);
  const Tiling result = result_columns(shape.back(), head_size);
  const Offsets cols = weighted_offsets(result.digits, {{0, 0, 1}});

  Tensor weights = builder.blank({1, view.tensor.tiling.shape.cols, result.shape.cols});
  auto value = b.values()->begin();
  for (const int row : rows) {
    for (const int col : cols) weights.at(0, row, col) += *value++;
  }
  // One tall matmul leaves the balancer free to stream it as it likes.
  view.axes[inner] = result.digits;
  Tiled product = view.rejoined();
  product.tiling.origin[Axis::c] = 0;
  product.tiling.shape.cols = result.shape.cols;
  product = in_one_slice(std::move(product));
  product.edge = times_weights(builder, chip::Matmul{}, product.edge, std::move(weights));
  product.zeroed[Axis::c] = true;
  return {std::move(shape), std::move(product)};
}

Tiling batch_of_matrices(const Dims& shape) {
  Digits digits;
  for (const std::int64_t size : std::span(shape).first(shape.size() - 2))
    digits.push_back(Digit::strided(Axis::z, size));
  digits.push_back(Digit::strided(Axis::r, shape.end()[-2]));
  digits.push_back(Digit::strided(Axis::c, shape.back()));
  return packed(std::move(digits));
}

Value slice_by_slice(Builder& builder, const Value& a, const Value& b, Dims shape) {
  const auto operand = [&](const Value& value) {
    Dims full = shape;
    std::copy(value.shape.end() - 2, value.shape.end(), full.end() - 2);
    return broadcast_into(builder, value, full, batch_of_matrices(full), Role::weight);
  };
  Tiled left = operand(a);
  Tiled right = operand(b);
  if (!left.is_clean(Axis::c) && !right.is_clean(Axis::r)) {
    const bool left_is_smaller = left.tiling.shape.tiles() <= right.tiling.shape.tiles();
    Tiled& smaller = left_is_smaller ? left : right;
    smaller = cleaned(builder, smaller, std::array{left_is_smaller ? Axis::c : Axis::r});
  }
  Tiled product{.tiling = batch_of_matrices(shape),
                .zeroed = {{false, left.is_clean(Axis::r), right.is_clean(Axis::c)}}};
  product.edge = builder.op({.kind = chip::Matmul{}, .operands = {left.edge, right.edge}},
                            product.tiling.shape);
  return {std::move(shape), std::move(product)};
}

}  // namespace

Value matmul(Builder& builder, const Value& a, const Value& b, std::int64_t head_size) {
  const auto batch = [](const Value& value) {
    return Dims(value.shape.begin(), value.shape.end() - 2);
  };
  Dims shape = *broadcast_shape(batch(a), batch(b));
  shape.insert(shape.end(), {a.shape.end()[-2], b.shape.back()});
  if (b.values() != nullptr && volume(batch(b)) == 1)
    return by_weights(builder, a, b, std::move(shape), head_size);
  return slice_by_slice(builder, a, b, std::move(shape));
}

Edge times_weights(Builder& builder, const ChipOp& kind, const Edge& data, Tensor weights) {
  const TileShape shape = with_tiles(builder.shape_of(data), Axis::c, weights.shape.cols);
  if (builder.guards_sums() && kind.is<chip::Matmul>() && shape.t == 1) {
    if (const int parts = parts_of_sum(weights.shape.rows, builder.compounds()); parts > 1)
      return product_in_parts(builder, data, weights, parts);
  }
  const Edge constant = builder.constant(std::move(weights), Role::weight);
  Edge product = builder.op({.kind = kind, .operands = {data, constant}}, shape);
  builder.mark_main(product);
  return product;
}

}  // namespace tw::lowering
