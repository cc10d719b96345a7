#include "backends/metalium/runs.h"

#include <map>
#include <ranges>

#include "ir/ops/model.h"
#include "support/error.h"

namespace tw::metalium {

std::vector<Slot> slots_read(const EpochOp& op, int operand, TileWalk& walk, int cell) {
  const Operand& read = op.op->operands[operand];
  const std::size_t period = read.kernel_broadcast;
  const bool one_period = period > 0 && !read.kernel_broadcast_per_t;
  const int slices = operand_scan(op, operand).blocking.t;
  std::vector<Slot> slots;
  for (int t = 0; t < slices && !(one_period && slots.size() == period); ++t) {
    const std::size_t start = one_period ? 0 : slots.size();
    walk.append_slice(cell, t, slots);
    if (period > 0) slots.resize(std::min(slots.size(), start + period));
  }
  return slots;
}

std::vector<std::vector<Slot>> slots_written(const EpochOp& op, const Queue& sink) {
  const Blocking& made = op.op->blocking;
  std::vector written(made.grid.area(), std::vector(made.tiles_per_cell(), kPaddingSlot));
  TileWalk walk(sink_edge(op, sink));
  for (int cell = 0; cell < sink.blocking.grid.area(); ++cell) {
    std::vector<Slot> slots;
    for (int t = 0; t < sink.blocking.t; ++t) walk.append_slice(cell, t, slots);
    for (std::int64_t offset = 0; offset < std::ssize(slots); ++offset) {
      const Slot from = slots[offset];
      if (from == kPaddingSlot || std::exchange(written[cell_of(from)][offset_of(from)],
                                                slot_at(cell, offset)) != kPaddingSlot) {
        throw Refusal(Problem{.rule = "metalium-kernel",
                              .subject = sink.name,
                              .message = "Metalium's writer neither pads nor repeats tiles"});
      }
    }
  }
  return written;
}

RunList runs_of(std::span<const Slot> slots, std::int64_t stride) {
  using tables::Word;
  RunList list;
  std::map<int, Word> peers;
  Slot previous = kPaddingSlot;
  for (const Slot slot : slots) {
    if (slot != kPaddingSlot && slot == previous + 1) {
      ++list.runs.back().count;
    } else {
      const auto [peer, is_new] = peers.emplace(cell_of(slot), peers.size());
      if (is_new) list.cells.push_back(cell_of(slot));
      list.runs.push_back(
          {peer->second, slot == kPaddingSlot ? 0 : static_cast<Word>(offset_of(slot)), 1});
    }
    previous = slot;
  }
  list.first_needed.assign(peers.size(), tables::kNone);
  for (const tables::Run& run : list.runs)
    list.first_needed[run.peer] = std::min(list.first_needed[run.peer], run.offset);
  std::vector<Word> needed = list.first_needed;
  for (Word& offset : needed) offset += stride;
  for (tables::Run& run : std::views::reverse(list.runs)) {
    run.needed = needed[run.peer];
    needed[run.peer] = std::min(run.needed, run.offset);
  }
  return list;
}

}  // namespace tw::metalium
