#include "cost/traffic/tile_walk.h"

#include <algorithm>

namespace tw {
namespace {

/// What each tile along one side adds to its slot.
std::vector<Slot> slot_parts(int cells, int ublocks, int tiles, std::int64_t cell_step,
                             std::int64_t ublock_step, std::int64_t tile_step) {
  std::vector<Slot> parts;
  parts.reserve(static_cast<std::size_t>(cells) * ublocks * tiles);
  for (int cell = 0; cell < cells; ++cell) {
    for (int ublock = 0; ublock < ublocks; ++ublock) {
      for (int tile = 0; tile < tiles; ++tile) {
        parts.push_back(((cell * cell_step) << 32) + (ublock * ublock_step) + (tile * tile_step));
      }
    }
  }
  return parts;
}

}  // namespace

TileWalk::TileWalk(const RoutedEdge& edge) : edge_(edge), origins_(edge.source.shape(), edge.tms) {
  const auto& [grid, t, mblock, ublock, order] = edge.source;
  const bool by_rows = order == UblockOrder::r;
  source_rows_ = slot_parts(grid.rows, mblock.rows, ublock.rows, grid.cols,
                            ublock.area() * (by_rows ? mblock.cols : 1), ublock.cols);
  source_cols_ = slot_parts(grid.cols, mblock.cols, ublock.cols, 1,
                            ublock.area() * (by_rows ? 1 : mblock.rows), 1);
  // Stacking what was sliced can make a source row depend on both a row and a column.
  const auto slice = std::ranges::find_if(edge.tms, &Tm::is_slice);
  separable_ = std::none_of(slice, edge.tms.end(), [](const Tm& tm) { return tm.is_stack(); });
}

Slot TileWalk::slot_of(TileIndex tile) const {
  const std::optional<TileIndex> origin = origins_.origin_of(tile);
  if (!origin) return kPaddingSlot;
  return (origin->t * edge_.source.block().area()) + source_rows_[origin->row] +
         source_cols_[origin->col];
}

template <class SlotAt>
void TileWalk::append_in_order(const SlotAt& slot_at, std::vector<Slot>& slots) const {
  const Extent mblock = edge_.scan.mblock;
  const Extent ublock = edge_.scan.ublock;
  const bool by_rows = edge_.scan.order == UblockOrder::r;
  std::size_t next = slots.size();
  slots.resize(next + edge_.scan.block().area());
  for (int outer = 0; outer < (by_rows ? mblock.rows : mblock.cols); ++outer) {
    for (int inner = 0; inner < (by_rows ? mblock.cols : mblock.rows); ++inner) {
      const int top = (by_rows ? outer : inner) * ublock.rows;
      const int left = (by_rows ? inner : outer) * ublock.cols;
      for (int row = top; row < top + ublock.rows; ++row) {
        for (int col = left; col < left + ublock.cols; ++col) slots[next++] = slot_at(row, col);
      }
    }
  }
}

void TileWalk::append_slice(int cell, int t, std::vector<Slot>& slots) {
  const Extent block = edge_.scan.block();
  const TileIndex corner{t % edge_.scan.t, cell / edge_.scan.grid.cols * block.rows,
                         cell % edge_.scan.grid.cols * block.cols};
  const std::int64_t earlier = t / edge_.scan.t * edge_.source.tiles_per_cell();
  const auto slot_at = [&](int row, int col) {
    const Slot slot = slot_of({corner.t, corner.row + row, corner.col + col});
    return slot == kPaddingSlot ? slot : slot + earlier;
  };
  if (!separable_) {
    append_in_order(slot_at, slots);
    return;
  }
  rows_.resize(block.rows);
  cols_.resize(block.cols);
  for (int row = 0; row < block.rows; ++row) rows_[row] = slot_at(row, 0);
  for (int col = 0; col < block.cols; ++col) cols_[col] = slot_at(0, col);
  const Slot first = rows_.front();
  append_in_order(
      [&](int row, int col) {
        return rows_[row] < 0 || cols_[col] < 0 ? kPaddingSlot : rows_[row] + cols_[col] - first;
      },
      slots);
}

void TileWalk::first_window(int cell, std::vector<Slot>& slots) {
  const int inputs = edge_.kernel_broadcast > 0 ? 1 : std::max(edge_.window / edge_.source.t, 1);
  const bool whole = edge_.window >= edge_.source.t;
  const std::int64_t window_tiles = edge_.window_tiles();
  slots.clear();
  for (int t = 0; t < inputs * edge_.scan.t; ++t) {
    const auto start = std::ssize(slots);
    append_slice(cell, t, slots);
    if (whole) continue;
    const auto beyond = std::find_if(slots.begin() + start, slots.end(), [&](Slot slot) {
      return slot != kPaddingSlot && offset_of(slot) >= window_tiles;
    });
    if (beyond != slots.end()) {
      slots.erase(beyond, slots.end());
      return;
    }
  }
}

}  // namespace tw
