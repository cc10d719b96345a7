#pragma once

#include <cstdint>
#include <vector>

#include "cost/traffic/edge.h"

namespace tw {

/// Where a tile lies at its source: the cell in the high half, and its place in that cell's buffer
/// in the low half. Tiles that are neighbours in memory differ by one.
using Slot = std::int64_t;
inline constexpr Slot kPaddingSlot = -2;

/// -1 for padding.
[[nodiscard]] constexpr int cell_of(Slot slot) { return static_cast<int>(slot >> 32); }
[[nodiscard]] constexpr std::int64_t offset_of(Slot slot) { return slot & 0xffff'ffff; }

/// Lists the source's tiles in the order in which a cell at the far end of an edge takes them.
class TileWalk {
 public:
  /// The edge's TMs must turn its source's shape into its scan's.
  explicit TileWalk(const RoutedEdge& edge);

  /// Appends t-slice `t` of `cell`. Slices past the first input come from later inputs.
  void append_slice(int cell, int t, std::vector<Slot>& slots);
  /// What `cell` takes from the source's first window, before any kernel broadcast is cut short.
  void first_window(int cell, std::vector<Slot>& slots);

 private:
  [[nodiscard]] Slot slot_of(TileIndex tile) const;
  template <class SlotAt>
  void append_in_order(const SlotAt& slot_at, std::vector<Slot>& slots) const;

  RoutedEdge edge_;
  TileOrigins origins_;
  std::vector<Slot> source_rows_;  // A tile's slot is the sum of its row's and its column's parts.
  std::vector<Slot> source_cols_;
  bool separable_ = true;  // The same holds after the TMs.
  std::vector<Slot> rows_;
  std::vector<Slot> cols_;
};

}  // namespace tw
