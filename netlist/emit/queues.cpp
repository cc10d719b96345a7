#include "netlist/emit/queues.h"

#include "ir/mapping/queue_blocking.h"

namespace tw {
namespace {

/// Room for two microbatches lets the host work on one while the chip has the other.
int entries_for(const Queue& queue, const BuildContext& context) {
  constexpr Bytes kLargestDoubled{std::int64_t{128} << 20};
  const Bytes one = tile_bytes(queue.format) * queue.blocking.shape().tiles() * context.microbatch;
  return one <= kLargestDoubled &&
                 2 * context.microbatch <= context.target->runtime->limits().fifo_entries
             ? 2 * context.microbatch
             : context.microbatch;
}

int kept_entries(const Queue& original, const BuildContext& context) {
  const bool suits = original.entries % context.microbatch == 0 &&
                     original.entries <= context.target->runtime->limits().fifo_entries;
  return suits ? original.entries : entries_for(original, context);
}

/// Views of one store have t-slices of one size, and so lie alike in their buffers.
Queue view_ram(std::string name, const StateView& view, TileShape shape, DataFormat format) {
  using enum StateView::Part;
  const bool is_cache = view.part == block || view.part == whole;
  return {.name = std::move(name),
          .kind = QueueKind::ram,
          .entries = is_cache ? view.blocks / shape.t : 2,
          .blocking = is_cache ? cache_blocking(shape) : typical_blocking(shape),
          .format = format,
          .alias = view.is_owner() ? "" : view.store};
}

}  // namespace

Queue host_queue(const Node& node, const BuildContext& context, const Op* reader, int operand) {
  const HostTensor& host = *node.host();
  if (host.state) return view_ram(node.name, *host.state, node.shape, node.format);
  Queue queue{.name = node.name,
              .kind = host.constant ? QueueKind::ram : QueueKind::queue,
              .blocking = typical_blocking(node.shape),
              .format = node.format,
              .layout = host.layout,
              .memory = host.memory};
  if (reader != nullptr && (host.constant || reader->kind.role(operand).is_lookup())) {
    queue.blocking = blocking_for_reader(node.shape, *reader, operand);
  } else if (host.memory == Memory::host || host.layout == QueueLayout::flat) {
    queue.blocking = single_buffer(node.shape, queue.blocking.ublock);
  }
  if (host.original) {
    queue.kind = host.original->kind;
    queue.tile = host.original->tile;
    // What the words of a raw or flat queue mean depends on its grid.
    if (is_raw(node.format) || host.layout == QueueLayout::flat || host.shared)
      queue.blocking = host.original->blocking;
  }
  if (!host.constant) {
    queue.entries =
        host.original ? kept_entries(*host.original, context) : entries_for(queue, context);
  }
  return queue;
}

Queue spill_queue(const Node& node, const Blocking& blocking, const BuildContext& context) {
  const bool once = node.compute()->once;
  return {.name = "e2e_" + node.name,
          .input = node.name,
          .kind = once ? QueueKind::ram : QueueKind::queue,
          .entries = once ? 1 : context.microbatch,
          .blocking = blocking,
          .format = node.format};
}

Queue output_queue(const Output& output, const Op& producer, const BuildContext& context) {
  if (output.state) {
    Queue ram =
        view_ram(output.name, *output.state, producer.blocking.shape(), producer.out_format);
    ram.input = producer.name;
    return ram;
  }
  Queue queue{.name = output.name,
              .input = producer.name,
              .blocking = producer.blocking,
              .tile = producer.tile,
              .format = producer.out_format,
              .memory = output.memory};
  if (output.on_demand) {
    queue.kind = QueueKind::ram;
    return queue;
  }
  if (output.untilize)
    queue.blocking = single_buffer(producer.blocking.shape(), producer.blocking.ublock);
  if (output.original) queue.layout = output.original->layout;
  queue.entries =
      output.original ? kept_entries(*output.original, context) : entries_for(queue, context);
  return queue;
}

Queue sparse_queue(const Op& op, int operand) {
  const SparseAttributes& sparse = op.kind.get<chip::SparseMatmul>();
  const TileShape shape{1, op.blocking.grid.rows,
                        operand == 0 ? sparse.num_sparse_tiles : sparse.num_index_tiles};
  return {.name = op.operands[operand].name,
          .kind = QueueKind::ram,
          .blocking = blocking_for_reader(shape, op, operand),
          .format = op.operands[operand].format};
}

}  // namespace tw
