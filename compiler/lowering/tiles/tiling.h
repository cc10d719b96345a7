#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ir/blocking.h"
#include "ir/host_interface.h"
#include "ir/tm_algebra.h"

namespace tw::lowering {

inline constexpr std::array kAxes{Axis::z, Axis::r, Axis::c};

/// Positions in one tile along `axis`.
[[nodiscard]] constexpr int tile_span(Axis axis) { return axis == Axis::z ? 1 : kTileSide; }

[[nodiscard]] TileShape with_tiles(TileShape shape, Axis axis, int tiles);

/// Tiles for `positions` along `axis`. Rows and columns round up to a count with small factors,
/// because an op can only be spread over a number of cores that divides it.
[[nodiscard]] int tiles_for(Axis axis, std::int64_t positions);

template <class T>
struct PerAxis {
  std::array<T, kAxes.size()> values{};

  [[nodiscard]] T& operator[](Axis axis) { return values[static_cast<std::size_t>(axis)]; }
  [[nodiscard]] const T& operator[](Axis axis) const {
    return values[static_cast<std::size_t>(axis)];
  }
  auto operator<=>(const PerAxis&) const = default;
};

using Offsets = std::vector<int>;

/// One digit of an element's row-major index. Its value i moves the element `offsets[i]` slices,
/// rows or columns from where 0 puts it.
struct Digit {
  Axis axis = Axis::z;
  Offsets offsets;

  [[nodiscard]] static Digit strided(Axis axis, std::int64_t size, int stride = 1);
  /// A digit that moves nothing: all its values are the same element.
  [[nodiscard]] static Digit repeat(std::int64_t size) { return strided(Axis::z, size, 0); }

  [[nodiscard]] int size() const { return static_cast<int>(offsets.size()); }
  [[nodiscard]] bool repeats() const;
  [[nodiscard]] bool moves_along(Axis other) const { return axis == other && !repeats(); }
  /// The step between neighbours, if it is even.
  [[nodiscard]] std::optional<int> stride() const;
  /// How many leading offsets are evenly spaced.
  [[nodiscard]] int even_run() const;
  bool operator==(const Digit&) const = default;
};
/// The most significant first.
using Digits = std::vector<Digit>;

/// Where each element of a tensor lies among `[t, rows, columns]`: at the origin plus the offsets
/// of its index's digits. It knows nothing of the tensor's axes, so a reshape leaves it as it is,
/// and a transpose, slice or broadcast only edits digits. Every other position is padding.
struct Tiling {
  Digits digits;
  PerAxis<int> origin;
  TileShape shape;

  bool operator==(const Tiling&) const = default;
};

struct SplitDigit {
  Digit outer;
  Digit inner;
};
/// Nothing unless `inner` divides the digit and its offsets are a sum of two such tables.
[[nodiscard]] std::optional<SplitDigit> split(const Digit& digit, int inner);

/// The digits of each axis of `shape`, if no axis begins where a digit cannot be split.
[[nodiscard]] std::optional<std::vector<Digits>> by_axis(const Digits& digits, const Dims& shape);

[[nodiscard]] Digits joined(std::span<const Digits> axes);
/// The same map with the fewest digits.
[[nodiscard]] Digits merged(const Digits& digits);

/// How many indices `digits` count, and how many those that move along `axis` do.
[[nodiscard]] std::int64_t count(const Digits& digits);
[[nodiscard]] std::int64_t count(const Digits& digits, Axis axis);

/// For each index of `digits`, the sum of its offsets, each times its axis's weight.
[[nodiscard]] Offsets weighted_offsets(const Digits& digits, const PerAxis<int>& weights);

/// For each index of `digits`, its row or column in `tiling` with the slices laid end to end.
[[nodiscard]] Offsets stacked_positions(const Digits& digits, const Tiling& tiling, Axis along);

/// Which slices, rows or columns hold elements.
[[nodiscard]] std::vector<bool> occupied(const Tiling& tiling, Axis axis);
[[nodiscard]] bool has_padding(const Tiling& tiling, Axis axis);
/// True when no two indices share a position.
[[nodiscard]] bool is_one_to_one(const Tiling& tiling);

/// The tiles [begin, end).
struct TileRange {
  int begin = 0;
  int end = 0;

  [[nodiscard]] int length() const { return end - begin; }
};
/// The least range along `axis` that holds every element.
[[nodiscard]] TileRange occupied_tiles(const Tiling& tiling, Axis axis);

[[nodiscard]] Tiling transposed(Tiling tiling);

/// `tiling` with the digits that move along `axis` packed without gaps, in their order.
[[nodiscard]] Tiling packed(Tiling tiling, Axis axis);
/// `digits` packed along all three axes.
[[nodiscard]] Tiling packed(Digits digits);

/// The last axis along columns, the one before it along rows, and the others along slices; or along
/// rows too, if the slices would be mostly padding.
[[nodiscard]] Tiling matrix_tiling(const Dims& shape);
/// `[N, C, ...]` with a column for each channel and a row for each pixel.
[[nodiscard]] Tiling image_tiling(const Dims& shape);

}  // namespace tw::lowering
