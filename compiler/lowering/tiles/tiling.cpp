#include "compiler/lowering/tiles/tiling.h"

#include <algorithm>
#include <utility>

#include "support/arithmetic.h"

namespace tw::lowering {
namespace {

bool has_only_small_factors(std::int64_t number) {
  for (const int prime : {2, 3, 5, 7}) {
    while (number % prime == 0) number /= prime;
  }
  return number == 1;
}

Digit digit_of(Axis axis, Offsets offsets) {
  Digit digit{axis, std::move(offsets)};
  if (digit.repeats()) digit.axis = Axis::z;
  return digit;
}

Offsets outer_sum(const Offsets& outer, const Offsets& inner, int inner_weight = 1) {
  Offsets sums;
  sums.reserve(outer.size() * inner.size());
  for (const int high : outer) {
    for (const int low : inner) sums.push_back(high + (low * inner_weight));
  }
  return sums;
}

}  // namespace

TileShape with_tiles(TileShape shape, Axis axis, int tiles) {
  if (axis == Axis::z) shape.t = tiles;
  if (axis == Axis::r) shape.rows = tiles;
  if (axis == Axis::c) shape.cols = tiles;
  return shape;
}

int tiles_for(Axis axis, std::int64_t positions) {
  if (axis == Axis::z) return static_cast<int>(positions);
  constexpr int kLong = 128;  // Beyond this, a multiple of 4 costs at most 3% more.
  std::int64_t tiles = ceil_div(positions, kTileSide);
  while (!has_only_small_factors(tiles) || (tiles > kLong && tiles % 4 != 0)) ++tiles;
  return static_cast<int>(tiles);
}

Digit Digit::strided(Axis axis, std::int64_t size, int stride) {
  Offsets offsets(size);
  for (int index = 0; index < size; ++index) offsets[index] = index * stride;
  return digit_of(axis, std::move(offsets));
}

bool Digit::repeats() const {
  return std::ranges::all_of(offsets, [](int offset) { return offset == 0; });
}

int Digit::even_run() const {
  int run = std::min(size(), 2);
  while (run < size() && offsets[run] - offsets[run - 1] == offsets[1]) ++run;
  return run;
}

std::optional<int> Digit::stride() const {
  if (even_run() < size()) return std::nullopt;
  return size() > 1 ? offsets[1] : 0;
}

std::optional<SplitDigit> split(const Digit& digit, int inner) {
  if (digit.size() % inner != 0) return std::nullopt;
  Offsets low(digit.offsets.begin(), digit.offsets.begin() + inner);
  Offsets high;
  for (int index = 0; index < digit.size(); index += inner) high.push_back(digit.offsets[index]);
  if (outer_sum(high, low) != digit.offsets) return std::nullopt;
  return SplitDigit{digit_of(digit.axis, std::move(high)), digit_of(digit.axis, std::move(low))};
}

std::optional<std::vector<Digits>> by_axis(const Digits& digits, const Dims& shape) {
  Digits left = merged(digits);
  std::vector<Digits> axes(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    for (std::int64_t wanted = shape[axis]; wanted > 1; wanted /= axes[axis].front().size()) {
      Digit taken = std::move(left.back());
      left.pop_back();
      if (wanted % taken.size() != 0) {
        std::optional<SplitDigit> parts = split(taken, static_cast<int>(wanted));
        if (!parts) return std::nullopt;
        left.push_back(std::move(parts->outer));
        taken = std::move(parts->inner);
      }
      axes[axis].insert(axes[axis].begin(), std::move(taken));
    }
  }
  return axes;
}

Digits joined(std::span<const Digits> axes) {
  Digits digits;
  for (const Digits& axis : axes) digits.insert(digits.end(), axis.begin(), axis.end());
  return digits;
}

Digits merged(const Digits& digits) {
  Digits fewest;
  for (const Digit& digit : digits) {
    if (digit.size() == 1) continue;
    const bool continues =
        !fewest.empty() &&
        (digit.repeats() ? fewest.back().repeats() : fewest.back().moves_along(digit.axis));
    if (continues) {
      fewest.back().offsets = outer_sum(fewest.back().offsets, digit.offsets);
    } else {
      fewest.push_back(digit_of(digit.axis, digit.offsets));
    }
  }
  return fewest;
}

std::int64_t count(const Digits& digits) {
  std::int64_t product = 1;
  for (const Digit& digit : digits) product *= digit.size();
  return product;
}

std::int64_t count(const Digits& digits, Axis axis) {
  std::int64_t product = 1;
  for (const Digit& digit : digits) product *= digit.moves_along(axis) ? digit.size() : 1;
  return product;
}

Offsets weighted_offsets(const Digits& digits, const PerAxis<int>& weights) {
  Offsets sums{0};
  for (const Digit& digit : digits) sums = outer_sum(sums, digit.offsets, weights[digit.axis]);
  return sums;
}

Offsets stacked_positions(const Digits& digits, const Tiling& tiling, Axis along) {
  PerAxis<int> weights;
  weights[Axis::z] = tiling.shape.along(along) * kTileSide;
  weights[along] = 1;
  const int origin = (tiling.origin[Axis::z] * weights[Axis::z]) + tiling.origin[along];
  return outer_sum({origin}, weighted_offsets(digits, weights));
}

std::vector<bool> occupied(const Tiling& tiling, Axis axis) {
  Offsets positions{tiling.origin[axis]};
  for (const Digit& digit : tiling.digits) {
    if (digit.moves_along(axis)) positions = outer_sum(positions, digit.offsets);
  }
  std::vector<bool> used(static_cast<std::size_t>(tiling.shape.along(axis)) * tile_span(axis));
  for (const int position : positions) used.at(position) = true;
  return used;
}

bool has_padding(const Tiling& tiling, Axis axis) {
  const std::vector<bool> used = occupied(tiling, axis);
  return std::ranges::find(used, false) != used.end();
}

bool is_one_to_one(const Tiling& tiling) {
  std::int64_t positions = 1;
  for (const Axis axis : kAxes) positions *= std::ranges::count(occupied(tiling, axis), true);
  return positions == count(tiling.digits);
}

TileRange occupied_tiles(const Tiling& tiling, Axis axis) {
  int first = tiling.origin[axis];
  int last = first;
  for (const Digit& digit : tiling.digits) {
    if (digit.axis != axis) continue;
    first += std::ranges::min(digit.offsets);
    last += std::ranges::max(digit.offsets);
  }
  return {first / tile_span(axis), (last / tile_span(axis)) + 1};
}

Tiling transposed(Tiling tiling) {
  for (Digit& digit : tiling.digits) {
    if (digit.axis != Axis::z) digit.axis = across(digit.axis);
  }
  std::swap(tiling.origin[Axis::r], tiling.origin[Axis::c]);
  std::swap(tiling.shape.rows, tiling.shape.cols);
  return tiling;
}

Tiling packed(Tiling tiling, Axis axis) {
  int stride = 1;
  for (auto digit = tiling.digits.rbegin(); digit != tiling.digits.rend(); ++digit) {
    if (!digit->moves_along(axis)) continue;
    *digit = Digit::strided(axis, digit->size(), stride);
    stride *= digit->size();
  }
  tiling.origin[axis] = 0;
  tiling.shape = with_tiles(tiling.shape, axis, tiles_for(axis, stride));
  return tiling;
}

Tiling packed(Digits digits) {
  Tiling tiling{.digits = std::move(digits)};
  for (const Axis axis : kAxes) tiling = packed(std::move(tiling), axis);
  return tiling;
}

Tiling matrix_tiling(const Dims& shape) {
  const auto with_leading_axes_along = [&](Axis leading) {
    Digits digits;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::size_t later = shape.size() - axis - 1;
      const Axis last_two = later == 0 ? Axis::c : Axis::r;
      digits.push_back(Digit::strided(later < 2 ? last_two : leading, shape[axis]));
    }
    return packed(std::move(digits));
  };
  Tiling sliced = with_leading_axes_along(Axis::z);
  Tiling folded = with_leading_axes_along(Axis::r);
  return sliced.shape.tiles() > 2 * folded.shape.tiles() ? folded : sliced;
}

Tiling image_tiling(const Dims& shape) {
  Digits digits;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    digits.push_back(Digit::strided(axis == 1 ? Axis::c : Axis::r, shape[axis]));
  }
  return packed(std::move(digits));
}

}  // namespace tw::lowering
