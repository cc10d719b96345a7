#include "compiler/lowering/arrange.h"

#include <algorithm>
#include <utility>

#include "compiler/graph/dims.h"
#include "compiler/lowering/tiles/relayout.h"
#include "compiler/lowering/views.h"

namespace tw::lowering {
namespace {

std::int64_t tiles_with_elements(const Tiling& tiling, Axis axis) {
  const std::vector<bool> used = occupied(tiling, axis);
  std::int64_t tiles = 0;
  for (auto tile = used.begin(); tile != used.end(); tile += tile_span(axis)) {
    tiles += std::find(tile, tile + tile_span(axis), true) != tile + tile_span(axis) ? 1 : 0;
  }
  return tiles;
}

// Keeps each digit's direction, unless the tensor would still be mostly padding.
Tiling compact_tiling(const Tiling& tiling, const Dims& shape) {
  Digits digits = merged(tiling.digits);
  Axis neighbour = Axis::z;
  for (Digit& digit : digits) {
    if (digit.repeats()) digit = Digit::strided(neighbour, digit.size());
    neighbour = digit.axis;
  }
  Tiling nearest = packed(std::move(digits));
  Tiling usual = matrix_tiling(shape);
  return nearest.shape.tiles() > 4 * usual.shape.tiles() ? usual : nearest;
}

// A relayout costs as much as several elementwise ops, so some waste is worth bearing. Heads of 8
// that each have a tile of their own are still worth it.
bool is_wasteful(const Tiling& tiling, const Dims& shape) {
  // A row of full tiles, such as one token's heads, is read by its matmuls as it lies.
  constexpr int kLongestRow = 256;
  const std::int64_t tiles = tiling.shape.tiles();
  if (tiles == tiling.shape.cols && tiles <= kLongestRow && !has_padding(tiling, Axis::c))
    return false;
  const std::int64_t compact = compact_tiling(tiling, shape).shape.tiles();
  std::int64_t needed = 1;
  for (const Axis axis : kAxes) needed *= tiles_with_elements(tiling, axis);
  return tiles > compact && (2 * tiles > 3 * needed || tiles > 4 * compact);
}

Tiled unturned(Tiled tensor) {
  return transposes(tensor.edge.tms) ? turned(std::move(tensor)) : tensor;
}

// A tiling in the making, in which the digits [first, last) are bound for the columns.
class ColumnPlan {
 public:
  ColumnPlan(const Aligned& view, std::int64_t axis)
      : tiling_(view.rejoined().tiling),
        first_(joined(std::span(view.axes).first(axis)).size()),
        last_(first_ + view.axes[axis].size()) {}

  Tiling plan() && {
    const auto in_place = [&](Axis columns) {
      return filling(true, columns) * filling(false, across(columns));
    };
    if (in_place(Axis::r) > in_place(Axis::c)) tiling_ = transposed(std::move(tiling_));
    const bool rows_lose = filling(true, Axis::r) > 1;
    const bool columns_lose = filling(false, Axis::c) > 1;
    redirect(false, Axis::c, Axis::z);
    redirect(true, Axis::r, Axis::z);
    if (rows_lose || is_gappy(Axis::r)) tiling_ = packed(std::move(tiling_), Axis::r);
    if (columns_lose || is_gappy(Axis::c)) tiling_ = packed(std::move(tiling_), Axis::c);
    lay_slices_beside_columns();
    tiling_ = packed(std::move(tiling_), Axis::z);
    if (tiling_.shape.t > 1 && is_thin(Axis::r, filling(false, Axis::z) * filling(false, Axis::r),
                                       std::int64_t{tiling_.shape.t} * tiling_.shape.rows)) {
      redirect(false, Axis::z, Axis::r);
      tiling_ = packed(packed(std::move(tiling_), Axis::z), Axis::r);
    }
    return std::move(tiling_);
  }

 private:
  static bool is_thin(Axis axis, std::int64_t positions, std::int64_t tiles) {
    return tiles > 4 * std::int64_t{tiles_for(axis, positions)};
  }
  [[nodiscard]] bool is_gappy(Axis axis) const {
    const std::int64_t positions = count(tiling_.digits, axis);
    const std::int64_t tiles = tiling_.shape.along(axis);
    return is_thin(axis, positions, tiles) || 2 * tiles > 3 * tiles_with_elements(tiling_, axis);
  }
  [[nodiscard]] bool is_chosen(std::size_t index) const { return index >= first_ && index < last_; }

  [[nodiscard]] std::int64_t filling(bool chosen, Axis axis) const {
    std::int64_t product = 1;
    for (std::size_t index = 0; index < tiling_.digits.size(); ++index) {
      const Digit& digit = tiling_.digits[index];
      if (is_chosen(index) == chosen && digit.moves_along(axis)) product *= digit.size();
    }
    return product;
  }
  void redirect(bool chosen, Axis from, Axis to) {
    for (std::size_t index = 0; index < tiling_.digits.size(); ++index) {
      Digit& digit = tiling_.digits[index];
      if (is_chosen(index) == chosen && digit.moves_along(from)) digit.axis = to;
    }
  }
  // Whole slices side by side are a TM, and a weight can have zeros where they have padding.
  void lay_slices_beside_columns() {
    if (filling(true, Axis::z) == 1) return;
    const std::int64_t positions = filling(true, Axis::z) * filling(true, Axis::c);
    if (is_thin(Axis::c, positions, filling(true, Axis::z) * tiling_.shape.cols)) {
      redirect(true, Axis::z, Axis::c);
      tiling_ = packed(std::move(tiling_), Axis::c);
      return;
    }
    for (std::size_t index = last_; index-- > first_;) {
      Digit& digit = tiling_.digits[index];
      if (!digit.moves_along(Axis::z)) continue;
      digit = Digit::strided(Axis::c, digit.size(), tiling_.shape.cols * kTileSide);
      tiling_.shape.cols *= digit.size();
    }
  }

  Tiling tiling_;
  std::size_t first_;
  std::size_t last_;
};

// How the host would best write an array whose `axis` is wanted on the columns.
Tiling fresh_column_tiling(Dims shape, std::int64_t axis) {
  std::rotate(shape.begin() + axis, shape.begin() + axis + 1, shape.end());
  Tiling tiling = matrix_tiling(shape);
  std::rotate(tiling.digits.begin() + axis, tiling.digits.end() - 1, tiling.digits.end());
  return tiling;
}

}  // namespace

Tiled compact(Builder& builder, const Value& value) {
  Tiled tensor = tiled(builder, value);
  const Tiling tiling = compact_tiling(tensor.tiling, value.shape);
  return relayout(builder, std::move(tensor), tiling);
}

Tiled settled(Builder& builder, const Value& value) {
  Tiled tensor = tiled(builder, value);
  if (is_wasteful(tensor.tiling, value.shape)) tensor = compact(builder, {value.shape, tensor});
  return unturned(std::move(tensor));
}

Aligned settled_one_to_one(Builder& builder, const Value& value) {
  Tiled tensor = settled(builder, value);
  if (!is_one_to_one(tensor.tiling)) tensor = compact(builder, {value.shape, tensor});
  tensor = aligned(builder, {value.shape, std::move(tensor)}).tensor;
  return aligned(builder, {value.shape, unturned(std::move(tensor))});
}

Axis main_direction(const Digits& digits) {
  const std::int64_t rows = count(digits, Axis::r);
  const std::int64_t cols = count(digits, Axis::c);
  if (rows == 1 && cols == 1) return Axis::z;
  return rows >= cols ? Axis::r : Axis::c;
}

Aligned with_straight_axis(Builder& builder, const Value& value, std::int64_t axis) {
  Aligned view = aligned(builder, value);
  const Axis along = main_direction(view.axes[axis]);
  const auto strays = [along](const Digit& digit) {
    return !digit.repeats() && digit.axis != along;
  };
  if (std::ranges::none_of(view.axes[axis], strays)) return view;
  for (Digit& digit : view.axes[axis]) {
    if (strays(digit)) digit.axis = along;
  }
  return aligned(builder, {value.shape, relayout(builder, view.tensor, packed(joined(view.axes)))});
}

Aligned with_axis_on_columns(Builder& builder, const Value& value, std::int64_t axis) {
  if (value.on_chip() == nullptr) {
    return aligned(builder,
                   {value.shape, placed(builder, value, fresh_column_tiling(value.shape, axis))});
  }
  const Aligned view = aligned(builder, value);
  return aligned(builder,
                 {value.shape, relayout(builder, view.tensor, ColumnPlan(view, axis).plan())});
}

Aligned with_channels_on_columns(Builder& builder, const Value& value) {
  if (value.on_chip() != nullptr) return with_axis_on_columns(builder, value, 1);
  return aligned(builder, {value.shape, placed(builder, value, image_tiling(value.shape))});
}

Offsets columns_of(const Aligned& view, std::int64_t axis) {
  Offsets columns = weighted_offsets(view.axes[axis], {{0, 0, 1}});
  for (int& column : columns) column += view.tensor.tiling.origin[Axis::c];
  return columns;
}

}  // namespace tw::lowering
