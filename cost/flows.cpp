#include "cost/flows.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "cost/kernel_buffers.h"
#include "cost/stream_time.h"
#include "cost/traffic/stacking.h"

namespace tw {
namespace {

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

/// A stack of slices that its producer cannot hold together goes to this many of the reader's cores
/// in turn.
double cells_in_turn(const EpochOp& op, int operand, const OperandTraffic& traffic) {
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
  return std::max(1.0, static_cast<double>(cells.size()));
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

/// How one op's output leaves its cores.
struct Outflow {
  StreamLoad::Source source = StreamLoad::Source::in_order;
  double windows = 1;  ///< For each input.
  int streams = 0;
};

class FlowFinder {
 public:
  FlowFinder(const Epoch& epoch, const Target& target, RouteCache& cache)
      : epoch_(epoch), target_(target), cache_(cache) {
    outflows_.reserve(epoch.ops.size());
    for (const EpochOp& op : epoch.ops) outflows_.push_back(outflow_of(op));
  }

  [[nodiscard]] Flow operand_flow(int index, int operand, const OperandTraffic& traffic) const {
    const EpochOp& op = epoch_.ops[index];
    const Source& source = op.sources[operand];
    const bool flat = source.queue != nullptr && source.queue->layout == QueueLayout::flat;
    const double cells = cells_in_turn(op, operand, traffic);
    Flow flow{.op = &op,
              .op_index = index,
              .operand = operand,
              .multicast = traffic.multicast,
              .once = traffic.once,
              .tile_bytes = (flat ? untilized_tile_bytes(source.format(), source.tile())
                                  : tile_bytes(source.format(), source.tile()))
                                .real(),
              .tiles_by_core = traffic.tiles_into_core,
              // Turns overlap where a core is through with one source before the next.
              .turns = std::max(1.0, cells * traffic.hold),
              .cached_transfers = traffic.transfers};
    StreamLoad load{.run_tiles = run_tiles_of(op, operand, traffic), .fan_in = traffic.fan_in};
    Outflow outflow;
    if (source.op != nullptr) {
      flow.sender = &epoch_.ops[source.op_index];
      outflow = outflows_[source.op_index];
    } else if (traffic.from_own_cores) {
      flow.sender = &op;
      const std::int64_t passes = std::min<std::int64_t>(op.op->blocking.t, traffic.repeats);
      outflow = {StreamLoad::Source::resident, static_cast<double>(passes)};
    } else if (const EpochOp* other = shared_reader(epoch_, *op.op, *source.queue)) {
      flow.sender = other;
      flow.own_transfers = traffic.transfers;
      for (Transfer& transfer : flow.own_transfers)
        transfer.from = transfer.to % static_cast<int>(other->op->blocking.grid.area());
      load.fan_in = 1;
    } else {
      flow.queue = source.queue;
      outflow.source = reads_flat_rows(*op.op, operand) ? StreamLoad::Source::flat_queue
                                                        : StreamLoad::Source::queue;
    }
    load.windows = outflow.windows / cells;
    price(flow, load, traffic, outflow);
    return flow;
  }

  /// Brings the prologue that `spread` shares out among its reader's cores from memory.
  [[nodiscard]] Flow loading_flow(const Flow& spread) const {
    const Queue& queue = *spread.op->sources[spread.operand].queue;
    const Extent cores = spread.op->op->blocking.grid;
    const std::int64_t tiles = queue.blocking.shape().tiles();
    return {.op = spread.op,
            .op_index = spread.op_index,
            .operand = spread.operand,
            .queue = &queue,
            .once = true,
            .tile_bytes = spread.tile_bytes,
            .cycles_per_tile = spread.tile_bytes / target_.noc.stream.bytes_per_cycle,
            .tiles_by_core = tiles / cores.area(),
            .own_transfers = regridded(queue.blocking.grid, cores, tiles)};
  }

  [[nodiscard]] Flow write_flow(int index, const Queue& queue) const {
    const EpochOp& writer = epoch_.ops[index];
    const Op& op = *writer.op;
    Flow flow{.op = &writer,
              .op_index = index,
              .sender = &writer,
              .queue = &queue,
              .once = op.gradient_op,
              .tile_bytes = output_tile_bytes(op).real(),
              .tiles_by_core = op.blocking.tiles_per_cell(),
              .own_transfers =
                  regridded(op.blocking.grid, queue.blocking.grid, op.blocking.shape().tiles())};
    const OperandTraffic& traffic = sink_traffic(writer, queue, cache_);
    const Outflow& outflow = outflows_[index];
    price(flow,
          {.run_tiles = static_cast<double>(std::max<std::int64_t>(1, traffic.run_tiles)),
           .windows = outflow.windows},
          traffic, outflow);
    return flow;
  }

 private:
  [[nodiscard]] Outflow outflow_of(const EpochOp& op) const {
    Outflow outflow{.windows = static_cast<double>(op.op->blocking.t) / buffered_slices(*op.op)};
    if (op.op->untilize_output) outflow.source = StreamLoad::Source::untilized;
    if (!scatters(epoch_, op, cache_)) return outflow;
    outflow.source = StreamLoad::Source::reordered;
    for (const Use use : op.uses)
      outflow.streams +=
          operand_traffic(epoch_.ops[use.op_index], use.operand, target_, cache_).fan_out;
    for (const Queue* queue : op.sinks) outflow.streams += sink_traffic(op, *queue, cache_).fan_out;
    return outflow;
  }

  /// `load` lacks what `flow` and `outflow` say.
  void price(Flow& flow, StreamLoad load, const OperandTraffic& traffic,
             const Outflow& outflow) const {
    if (flow.tiles_by_core == 0) return;
    load.source = outflow.source;
    load.tile_bytes = flow.tile_bytes;
    load.tiles = static_cast<double>(flow.tiles_by_core);
    flow.cycles_per_tile = stream_cycles(load, target_) / load.tiles;
    flow.gatherer_cycles_per_tile = gatherer_cycles(load, target_) / load.tiles;
    flow.is_measured = is_measured(load, outflow.streams, target_);
    flow.tiles_by_sender = traffic.tiles_from_core;
    if (flow.tiles_by_sender == 0) return;
    load.tiles = static_cast<double>(flow.tiles_by_sender);
    load.windows = outflow.windows;
    flow.sender_cycles_per_tile =
        sender_cycles(load, traffic.fan_out, outflow.streams, target_) / load.tiles;
  }

  const Epoch& epoch_;
  const Target& target_;
  RouteCache& cache_;
  std::vector<Outflow> outflows_;  // By op.
};

}  // namespace

int Flow::first_source(int to) const {
  const auto first = std::ranges::find(transfers(), to, &Transfer::to);
  return first != transfers().end() ? first->from : 0;
}

std::vector<Flow> epoch_flows(const Epoch& epoch, const Target& target, RouteCache& cache) {
  const FlowFinder finder(epoch, target, cache);
  std::vector<Flow> flows;
  flows.reserve(4 * epoch.ops.size());
  for (int index = 0; index < static_cast<int>(epoch.ops.size()); ++index) {
    const EpochOp& op = epoch.ops[index];
    for (int operand = 0; operand < static_cast<int>(op.sources.size()); ++operand) {
      const OperandTraffic& traffic = operand_traffic(op, operand, target, cache);
      flows.push_back(finder.operand_flow(index, operand, traffic));
      if (traffic.from_own_cores) flows.push_back(finder.loading_flow(flows.back()));
    }
    for (const Queue* queue : op.sinks) flows.push_back(finder.write_flow(index, *queue));
  }
  return flows;
}

std::vector<FirmwareLoad> firmware_loads(const Epoch& epoch, std::span<const Flow> flows) {
  std::vector<FirmwareLoad> loads(epoch.ops.size());
  for (const Flow& flow : flows) {
    if (flow.once || flow.sender == nullptr) continue;
    loads[flow.sender_index()].sending +=
        flow.sender_cycles_per_tile * static_cast<double>(flow.tiles_by_sender);
    loads[flow.op_index].gathering +=
        flow.gatherer_cycles_per_tile * static_cast<double>(flow.tiles_by_core);
  }
  return loads;
}

}  // namespace tw
