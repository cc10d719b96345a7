#include "cost/flows.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "cost/traffic/stacking.h"

namespace tw {
namespace {

double stream_cycles_per_tile(double tile_bytes, Bandwidth rate, double run_tiles,
                              const Target& target) {
  return (tile_bytes / rate.bytes_per_cycle) + (target.noc.run_setup.real() / run_tiles);
}

/// The tiles, or the part of one, that travel as one piece.
double run_tiles_of(const EpochOp& op, int operand, const OperandTraffic& traffic) {
  const Queue* queue = op.sources[operand].queue;
  if (queue == nullptr || !reads_flat_rows(*op.op, operand)) {
    return static_cast<double>(std::max<std::int64_t>(1, traffic.run_tiles));
  }
  // Each row of a ublock is a read of its own, unless the rows of a tile follow one another.
  const bool rows_adjoin =
      !op.op->kind.role(operand).is_lookup() && queue->blocking.mblock.cols == 1;
  return static_cast<double>(queue->blocking.ublock.cols) / (rows_adjoin ? 1 : queue->tile.rows);
}

/// A stack of slices that its producer cannot hold together goes to the reader's cores in turn.
/// Turns overlap where a core gathers from several, and is through with one before the next.
double turns_of(const EpochOp& op, int operand, const OperandTraffic& traffic) {
  if (traffic.transfers.empty() || op.sources[operand].op == nullptr ||
      std::ranges::none_of(op.op->operands[operand].tms, &Tm::is_stack)) {
    return 1;
  }
  const RoutedEdge edge = operand_edge(op, operand);
  const std::optional<StreamedStack> stack = streamed_stack(edge);
  if (!stack || stack->fault) return 1;
  std::set<int> cells;
  for (const Stop stop : stops_of(*stack, edge.scan.grid, 0)) {
    if (!stop.padding) cells.insert(stop.cell);
  }
  return std::max(1.0, static_cast<double>(cells.size()) * traffic.hold);
}

/// True when some core takes its tiles from several others.
bool gathers(const OperandTraffic& traffic) {
  return std::ranges::any_of(traffic.transfers, [&](const Transfer& transfer) {
    return transfer.tiles < traffic.tiles_into_core;
  });
}

/// Calls `visit(from, to, share)` for the parts that two cuts of a line into equal pieces have in
/// common, with `share` a fraction of the whole line.
template <class Visit>
void for_each_overlap(std::int64_t from_pieces, std::int64_t to_pieces, const Visit& visit) {
  const std::int64_t length = from_pieces * to_pieces;
  for (std::int64_t begin = 0; begin < length;) {
    const std::int64_t from = begin / to_pieces;
    const std::int64_t to = begin / from_pieces;
    const std::int64_t end = std::min((from + 1) * to_pieces, (to + 1) * from_pieces);
    visit(static_cast<int>(from), static_cast<int>(to),
          static_cast<double>(end - begin) / static_cast<double>(length));
    begin = end;
  }
}

/// Deals `tiles` out again from one grid to another, each cell holding its rectangle of a slice.
std::vector<Transfer> regridded(Extent from, Extent to, std::int64_t tiles) {
  std::vector<Transfer> transfers;
  transfers.reserve(std::max(from.area(), to.area()));
  for_each_overlap(from.rows, to.rows, [&](int from_row, int to_row, double row_share) {
    for_each_overlap(from.cols, to.cols, [&](int from_col, int to_col, double col_share) {
      transfers.push_back({(from_row * from.cols) + from_col, (to_row * to.cols) + to_col,
                           std::llround(static_cast<double>(tiles) * row_share * col_share)});
    });
  });
  return transfers;
}

/// The op whose read of `queue` the reader shares, if any.
const EpochOp* shared_reader(const Epoch& epoch, const Op& reader, const Queue& queue) {
  for (const ForkedDramInput& fork : reader.forked_dram_inputs) {
    if (fork.queue != queue.name) continue;
    for (const EpochOp& other : epoch.ops) {
      if (other.op->name == fork.op && other.op != &reader) return &other;
    }
  }
  return nullptr;
}

Flow operand_flow(const Epoch& epoch, int index, int operand, const OperandTraffic& traffic,
                  const Target& target) {
  const EpochOp& op = epoch.ops[index];
  const Source& source = op.sources[operand];
  const bool flat = source.queue != nullptr && source.queue->layout == QueueLayout::flat;
  Flow flow{.op = &op,
            .op_index = index,
            .operand = operand,
            .multicast = traffic.multicast,
            .once = traffic.once,
            .tile_bytes = (flat ? untilized_tile_bytes(source.format(), source.tile())
                                : tile_bytes(source.format(), source.tile()))
                              .real(),
            .tiles_by_core = traffic.tiles_into_core,
            .turns = turns_of(op, operand, traffic),
            .cached_transfers = traffic.transfers};
  if (source.op != nullptr) {
    flow.sender = &epoch.ops[source.op_index];
  } else if (traffic.from_own_cores) {
    flow.sender = &op;
  } else if (const EpochOp* other = shared_reader(epoch, *op.op, *source.queue)) {
    flow.sender = other;
    flow.own_transfers = traffic.transfers;
    for (Transfer& transfer : flow.own_transfers) {
      transfer.from = transfer.to % static_cast<int>(other->op->blocking.grid.area());
    }
  } else {
    flow.queue = source.queue;
  }
  // One core reads any number of DRAM buffers in a single stream.
  const bool gathered = flow.sender != nullptr && flow.own_transfers.empty() && gathers(traffic);
  flow.cycles_per_tile =
      stream_cycles_per_tile(flow.tile_bytes, gathered ? target.noc.gather : target.noc.stream,
                             run_tiles_of(op, operand, traffic), target);
  return flow;
}

/// Brings the prologue that `spread` shares out among its reader's cores from memory.
Flow loading_flow(const Flow& spread, const Target& target) {
  const Queue& queue = *spread.op->sources[spread.operand].queue;
  const Extent cores = spread.op->op->blocking.grid;
  const std::int64_t tiles = queue.blocking.shape().tiles();
  return {.op = spread.op,
          .op_index = spread.op_index,
          .operand = spread.operand,
          .queue = &queue,
          .once = true,
          .tile_bytes = spread.tile_bytes,
          .cycles_per_tile = spread.tile_bytes / target.noc.stream.bytes_per_cycle,
          .tiles_by_core = tiles / cores.area(),
          .own_transfers = regridded(queue.blocking.grid, cores, tiles)};
}

Flow write_flow(const EpochOp& writer, int index, const Queue& queue, const Target& target) {
  const Op& op = *writer.op;
  const double bytes = (op.untilize_output ? untilized_tile_bytes(op.out_format, op.tile)
                                           : tile_bytes(op.out_format, op.tile))
                           .real();
  return {.op = &writer,
          .op_index = index,
          .sender = &writer,
          .queue = &queue,
          .once = op.gradient_op,
          .tile_bytes = bytes,
          .cycles_per_tile = stream_cycles_per_tile(
              bytes, target.noc.stream, static_cast<double>(op.blocking.block().area()), target),
          .tiles_by_core = op.blocking.tiles_per_cell(),
          .own_transfers =
              regridded(op.blocking.grid, queue.blocking.grid, op.blocking.shape().tiles())};
}

}  // namespace

int Flow::first_source(int to) const {
  const auto first = std::ranges::find(transfers(), to, &Transfer::to);
  return first != transfers().end() ? first->from : 0;
}

std::vector<Flow> epoch_flows(const Epoch& epoch, const Target& target, RouteCache& cache) {
  std::vector<Flow> flows;
  flows.reserve(4 * epoch.ops.size());
  for (int index = 0; index < static_cast<int>(epoch.ops.size()); ++index) {
    const EpochOp& op = epoch.ops[index];
    for (int operand = 0; operand < static_cast<int>(op.sources.size()); ++operand) {
      const OperandTraffic& traffic = operand_traffic(op, operand, target, cache);
      flows.push_back(operand_flow(epoch, index, operand, traffic, target));
      if (traffic.from_own_cores) flows.push_back(loading_flow(flows.back(), target));
    }
    for (const Queue* queue : op.sinks) flows.push_back(write_flow(op, index, *queue, target));
  }
  return flows;
}

}  // namespace tw
