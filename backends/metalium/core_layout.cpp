#include "backends/metalium/core_layout.h"

#include "backends/metalium/formats.h"
#include "backends/metalium/rules.h"
#include "backends/metalium/steps.h"
#include "ir/ops/model.h"

namespace tw::metalium {
namespace {

OperandLayout sized_operand(const EpochOp& op, int operand) {
  const OperandRole::Form form = op.op->kind.role(operand).form;
  OperandLayout layout{.delivery = delivery_of(op, operand),
                       .buffer = {operand, op.op->operands[operand].format},
                       .granule = input_granule(op, operand)};
  const Extent grid = op.op->blocking.grid;
  if (op.op->kind.is<chip::Embedding>()) {
    // The reader takes the indices straight from DRAM.
    layout.granule = op.op->blocking.ublock.area();
    layout.buffer.tiles = operand == 0 ? 2 * layout.granule : 0;
    layout.delivery = Delivery::from_queue;
    return layout;
  }
  const std::int64_t taken = tiles_read(op, operand);
  if (layout.delivery == Delivery::held_spread)
    layout.share = taken / spread_cores(taken, grid.rows);
  const bool is_constant_encoding = form == OperandRole::Form::encoding;
  if (layout.delivery == Delivery::held_whole || layout.share == taken || is_constant_encoding) {
    return {Delivery::held_whole, {operand, layout.buffer.format, taken}, taken};
  }
  if (layout.delivery == Delivery::held_by_cell) {
    const Blocking& queue = op.sources[operand].blocking();
    layout.share = queue.tiles_per_cell() * ceil_div(queue.grid.rows, grid.rows) *
                   ceil_div(queue.grid.cols, grid.cols);
  }
  layout.buffer.tiles = input_buffer_tiles(op, operand);
  return layout;
}

std::vector<int> temporary_tiles(const EpochOp& whole) {
  const Op& op = *whole.op;
  if (whole.fused != nullptr && has_kernel(whole)) return steps_of(whole).temporaries;
  if (op.kind->intermediates(whole).count == 0) return {};
  return {static_cast<int>(op.blocking.block().area())};
}

}  // namespace

CoreLayout::CoreLayout(const EpochOp& whole) {
  const Op& op = *whole.op;
  const auto take = [&](Bytes& purpose, Bytes size) {
    const Bytes start = use.total();
    purpose += Bytes{round_up(size.count, kAlignment)};
    return start;
  };
  const auto place = [&](Bytes& purpose, CircularBuffer& buffer) {
    buffer.start = take(purpose, device_tile_bytes(buffer.format) * buffer.tiles);
  };

  for (int operand = 0; std::cmp_less(operand, op.operands.size()); ++operand)
    operands.push_back(sized_operand(whole, operand));
  if (op.kind.is<chip::Reduce>()) operands.push_back({Delivery::held_whole, {.index = 1}});

  // Each cell of a source may be a peer, and so may the padding and a lookup's indices.
  std::int64_t peers = 0;
  for (const Source& source : whole.sources) peers += source.blocking().grid.area();
  for (OperandLayout& operand : operands) {
    place(operand.delivery == Delivery::held_whole ? use.resident : use.inputs, operand.buffer);
    operand.chunk = take(use.pipes, kChunkBytes);
    peers += 2;
    if (operand.share == 0) continue;
    operand.share_start =
        take(use.resident, device_tile_bytes(operand.buffer.format) * operand.share);
    operand.share_chunk = take(use.pipes, kChunkBytes);
    peers += 2 * op.blocking.grid.area();
  }

  // The buffer is never larger than what the whole epoch puts in it.
  output = {
      tables::kOutput, op.out_format,
      std::min(output_buffer_tiles(op), input_count_of(whole) * op.blocking.tiles_per_cell())};
  place(use.output, output);
  for (const int tiles : temporary_tiles(whole)) {
    temporaries.push_back({static_cast<int>(tables::kFirstTemporary + temporaries.size()),
                           temporary_format(op), tiles});
    place(use.intermediates, temporaries.back());
  }

  using namespace tables;
  const auto table = [&](std::size_t bytes) {
    const Bytes start = take(use.pipes, Bytes{static_cast<std::int64_t>(bytes)});
    return AddressRange{start, use.total()};
  };
  reader_table = table(sizeof(Reader) + (operands.size() * (sizeof(Feed) + sizeof(Holding))) +
                       (peers * sizeof(Peer)));
  writer_table = table(sizeof(Writer) + ((kMostSinks + 1) * sizeof(Outlet)) +
                       (kMostSinkBuffers * sizeof(Peer)) + (kCounters * sizeof(Word)));
  sink_chunks = take(use.pipes, kChunkBytes * kMostSinks);
}

}  // namespace tw::metalium
