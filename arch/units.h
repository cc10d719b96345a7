#pragma once

#include <compare>
#include <cstdint>

namespace tw {

/// A count of one unit, so that bytes are never added to cycles.
template <class Unit>
struct Quantity {
  std::int64_t count = 0;

  friend constexpr auto operator<=>(Quantity, Quantity) = default;
  friend constexpr Quantity operator+(Quantity a, Quantity b) { return {a.count + b.count}; }
  friend constexpr Quantity operator-(Quantity a, Quantity b) { return {a.count - b.count}; }
  friend constexpr Quantity operator*(Quantity a, std::int64_t n) { return {a.count * n}; }
  friend constexpr Quantity operator/(Quantity a, std::int64_t n) { return {a.count / n}; }
  constexpr Quantity& operator+=(Quantity other) { return *this = *this + other; }
  constexpr Quantity& operator-=(Quantity other) { return *this = *this - other; }

  [[nodiscard]] constexpr double real() const { return static_cast<double>(count); }
};

using Bytes = Quantity<struct ByteUnit>;
using Cycles = Quantity<struct CycleUnit>;

/// Rounds a modelled time up to whole cycles.
[[nodiscard]] constexpr Cycles whole_cycles(double cycles) {
  const auto floor = static_cast<std::int64_t>(cycles);
  return {static_cast<double>(floor) < cycles ? floor + 1 : floor};
}

struct Bandwidth {
  double bytes_per_cycle = 0;

  [[nodiscard]] constexpr Cycles time_for(Bytes bytes) const {
    return whole_cycles(bytes.real() / bytes_per_cycle);
  }
  bool operator==(const Bandwidth&) const = default;
};

/// Rows by columns: of cores, of ublocks, of tiles or of elements.
struct Extent {
  int rows = 1;
  int cols = 1;

  [[nodiscard]] constexpr std::int64_t area() const { return std::int64_t{rows} * cols; }
  [[nodiscard]] constexpr Extent transposed() const { return {cols, rows}; }
  friend constexpr Extent operator*(Extent a, Extent b) {
    return {a.rows * b.rows, a.cols * b.cols};
  }
  friend constexpr Extent operator/(Extent a, Extent b) {
    return {a.rows / b.rows, a.cols / b.cols};
  }
  friend constexpr auto operator<=>(Extent, Extent) = default;
};

/// A worker core as a netlist numbers it: harvested rows are not counted.
struct CoreIndex {
  int row = 0;
  int col = 0;

  friend constexpr auto operator<=>(CoreIndex, CoreIndex) = default;
};

/// Elements along each side of a full tile.
inline constexpr int kTileSide = 32;
inline constexpr Extent kFullTile{kTileSide, kTileSide};

}  // namespace tw
