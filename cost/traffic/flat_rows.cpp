#include "cost/traffic/flat_rows.h"

#include <fmt/core.h>

namespace tw {

std::optional<EdgeFault> flat_rows_fault(const EpochOp& op) {
  const Queue* queue = op.sources.front().queue;
  if (queue == nullptr) return EdgeFault{"flat-input", "it must be a queue"};
  const Blocking& source = queue->blocking;
  const Extent grid = op.op->blocking.grid;
  if (grid.rows % source.grid.rows != 0 || grid.cols % source.grid.cols != 0) {
    return EdgeFault{"flat-source",
                     fmt::format("a grid of {}x{} is not a multiple of the queue's {}x{}",
                                 grid.rows, grid.cols, source.grid.rows, source.grid.cols)};
  }
  const Extent sharers = grid / source.grid;
  const bool splits_rows = !op.op->kind.role(0).is_lookup() && source.order == UblockOrder::r;
  if (source.mblock.cols % sharers.cols != 0 ||
      (splits_rows && source.mblock.rows % sharers.rows != 0)) {
    return EdgeFault{
        "flat-source",
        fmt::format("{}x{} cores cannot share a buffer of {}x{} microblocks evenly", sharers.rows,
                    sharers.cols, source.mblock.rows, source.mblock.cols)};
  }
  return std::nullopt;
}

FlatRows flat_rows(const EpochOp& op) {
  const Queue& queue = *op.sources.front().queue;
  const Blocking& source = queue.blocking;
  const Extent sharers = op.op->blocking.grid / source.grid;
  const auto* embedding = op.op->kind.as<chip::Embedding>();
  const std::int64_t rows = embedding != nullptr ? embedding->num_indices
                                                 : std::int64_t{source.t} * source.block().rows *
                                                       queue.tile.rows / sharers.rows;
  return {rows, source.mblock.cols / sharers.cols};
}

int flat_source_cell(const EpochOp& op, int cell) {
  const Extent grid = op.op->blocking.grid;
  const Extent source = op.sources.front().blocking().grid;
  const Extent sharers = grid / source;
  return (cell / grid.cols / sharers.rows * source.cols) + (cell % grid.cols / sharers.cols);
}

}  // namespace tw
