#pragma once

#include <span>
#include <vector>

#include "backends/metalium/kernels/tables.h"
#include "cost/traffic/tile_walk.h"
#include "ir/epoch.h"

namespace tw::metalium {

/// The source's tiles, in the order in which cell `cell` of the operand's scan takes them for one
/// input. A kernel broadcast's period comes once.
[[nodiscard]] std::vector<Slot> slots_read(const EpochOp& op, int operand, TileWalk& walk,
                                           int cell);

/// For each cell of `op`: where in `sink` each tile that it makes goes, or kPaddingSlot for
/// nowhere. Throws Refusal if the queue's TMs repeat or add tiles.
[[nodiscard]] std::vector<std::vector<Slot>> slots_written(const EpochOp& op, const Queue& sink);

/// A list of slots, as the kernels follow it.
struct RunList {
  std::vector<tables::Run> runs;
  std::vector<int> cells;  ///< Of each peer; -1 for padding.
  std::vector<tables::Word> first_needed;
};

/// `stride` is the tiles by which a cell moves on with each input.
[[nodiscard]] RunList runs_of(std::span<const Slot> slots, std::int64_t stride);

[[nodiscard]] constexpr Slot slot_at(std::int64_t cell, std::int64_t offset) {
  return (cell << 32) + offset;
}

}  // namespace tw::metalium
