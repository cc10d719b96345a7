#include "analysis/simulator/build_pipes.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <unordered_map>
#include <utility>

#include "analysis/simulator/pieces.h"
#include "cost/kernel_buffers.h"
#include "cost/noc_routes.h"
#include "support/arithmetic.h"

namespace tw::sim {
namespace {

/// Larger pieces would hold a shared link for longer than the hardware's packets do.
constexpr double kLargestPieceBytes = 16384;
/// What a stream has under way at most: the backend's allowance for hiding the NoC's latency.
constexpr double kWindowBytes = kInputFloor.real();

constexpr Slot slot_at(int cell, std::int64_t offset) { return (Slot{cell} << 32) + offset; }

/// What one cell at the far end of `edge` takes for each input.
std::vector<Slot> slots_of(const RoutedEdge& edge, TileWalk& walk, int cell) {
  std::vector<Slot> slots;
  const auto period = static_cast<std::size_t>(edge.kernel_broadcast);
  for (int t = 0; t < edge.scan.t; ++t) {
    const std::size_t start = edge.kernel_broadcast_per_t ? slots.size() : 0;
    if (period > 0 && slots.size() >= start + period) break;
    walk.append_slice(cell, t, slots);
    if (period > 0) slots.resize(std::min(slots.size(), start + period));
  }
  return slots;
}

/// For tiles that are always ready, where only their senders matter: each takes its turn.
std::vector<Slot> slots_by_sender(const Flow& flow, int receiver) {
  std::vector<Slot> slots;
  for (const Transfer& transfer : flow.transfers()) {
    if (transfer.to == receiver)
      slots.resize(slots.size() + transfer.tiles, slot_at(transfer.from, 0));
  }
  slots.resize(flow.tiles_by_core, kPaddingSlot);
  return slots;
}

/// The cells of `op` that take cell `scan_cell` of an operand.
std::vector<int> receivers(const Op& op, Multicast multicast, int scan_cell) {
  if (multicast == Multicast::none) return {scan_cell};
  const Extent grid = op.blocking.grid;
  const bool along_row = multicast == Multicast::along_row;
  std::vector<int> cells;
  for (int step = 0; step < (along_row ? grid.cols : grid.rows); ++step) {
    cells.push_back(along_row ? (scan_cell * grid.cols) + step : (step * grid.cols) + scan_cell);
  }
  return cells;
}

/// The backend sizes the buffer of a flat operand in rows of ublocks.
std::int64_t in_tiles(const EpochOp& op, int operand, std::int64_t units) {
  if (!reads_flat_rows(*op.op, operand)) return units;
  const Source& source = op.sources[operand];
  return ceil_div(units * source.blocking().ublock.cols, source.tile().rows);
}

/// `can_stall` is true when its source has to wait for it.
Pipe operand_pipe(const Flow& flow, bool can_stall) {
  const EpochOp& op = *flow.op;
  Pipe pipe{.operand = flow.operand,
            .capacity = in_tiles(op, flow.operand, input_buffer_tiles(op, flow.operand)),
            .granule = in_tiles(op, flow.operand, input_granule(op, flow.operand))};
  if (flow.queue == nullptr) return pipe;
  // The firmware keeps several reads of a queue under way, into the input buffer or, before a
  // multicast, into a relay. Whether an epoch deadlocks is not made to rest on that room.
  pipe.window = std::max<std::int64_t>(1, std::llround(kDramRead.real() / flow.tile_bytes));
  if (can_stall) return pipe;
  pipe.capacity = flow.multicast == Multicast::none ? std::max(pipe.capacity, pipe.window)
                                                    : pipe.capacity + pipe.window;
  return pipe;
}

/// The cell of the flow's sender or queue that sends what lies in cell `source` to cell `to`.
int sending_cell(const Flow& flow, int source, int to) {
  if (flow.is_write() || flow.sender == nullptr) return source;
  switch (delivery_of(*flow.op, flow.operand)) {
    case Delivery::held_by_cell:
      return holder_of(*flow.op, flow.operand, source);
    case Delivery::from_queue:  // It shares another op's read.
      return to % static_cast<int>(flow.sender->op->blocking.grid.area());
    default:
      return source;
  }
}

class PipeLayer {
 public:
  PipeLayer(const EpochSetting& setting, const std::vector<int>& first_cores, Machine& machine)
      : setting_(setting), first_cores_(first_cores), machine_(machine), router_(*setting.target) {
    machine.resources = firmware_of(static_cast<int>(machine.cores.size()));
  }

  void lay() {
    for (const Flow& flow : setting_.flows) {
      if (flow.once) continue;
      if (!flow.is_write()) {
        lay_operand(flow);
      } else if (flow.op->op->untilize_output) {
        lay_untilized_write(flow);
      } else {
        lay_write(flow);
      }
    }
    drop_unshared_loads();
  }

 private:
  void lay_operand(const Flow& flow) {
    const EpochOp& op = *flow.op;
    const OperandScan scan = operand_scan(op, flow.operand);
    const RoutedEdge edge = operand_edge(op, flow.operand);
    const Delivery delivery = delivery_of(op, flow.operand);
    const bool is_flat = reads_flat_rows(*op.op, flow.operand);
    std::optional<TileWalk> walk;
    if (!is_flat && delivery != Delivery::held_spread) walk.emplace(edge);
    const bool always_ready = is_flat || op.sources[flow.operand].prologue;
    const int first_store = always_ready ? kNone : first_store_of(op.sources[flow.operand]);
    for (int cell = 0; cell < scan.blocking.grid.area(); ++cell) {
      const int receiver = receiving_cell(*op.op, scan, cell);
      Pipe pipe = operand_pipe(flow, first_store != kNone);
      for (const int core_cell : receivers(*op.op, scan.multicast, cell)) {
        pipe.cores.push_back(first_cores_[flow.op_index] + core_cell);
        machine_.cores[pipe.cores.back()].pipes[flow.operand] = std::ssize(machine_.pipes);
      }
      add_pipe(flow, std::move(pipe), first_store, receiver,
               walk ? slots_of(edge, *walk, cell) : slots_by_sender(flow, receiver));
    }
  }

  void lay_write(const Flow& flow) {
    const Queue& queue = *flow.queue;
    const RoutedEdge edge = sink_edge(*flow.op, queue);
    TileWalk walk(edge);
    const bool is_read = is_read_later(queue, flow.op_index);
    if (is_read) first_queue_stores_[&queue] = std::ssize(machine_.stores);
    for (int cell = 0; cell < queue.blocking.grid.area(); ++cell) {
      Pipe pipe{.queue = &queue, .granule = queue.blocking.ublock.area()};
      if (is_read) pipe.store = add_queue_store(queue, flow.op_index);
      add_pipe(flow, std::move(pipe), machine_.cores[first_cores_[flow.op_index]].store, cell,
               slots_of(edge, walk, cell));
    }
  }

  /// Each core writes its own rows, wherever they lie in the queue's one buffer.
  void lay_untilized_write(const Flow& flow) {
    const Blocking& blocking = flow.op->op->blocking;
    for (int cell = 0; cell < blocking.grid.area(); ++cell) {
      std::vector<Slot> slots;
      for (std::int64_t tile = 0; tile < blocking.tiles_per_cell(); ++tile) {
        slots.push_back(slot_at(cell, tile));
      }
      add_pipe(flow, {.queue = flow.queue, .granule = blocking.block().area()},
               machine_.cores[first_cores_[flow.op_index]].store, 0, slots);
    }
  }

  /// A reader that comes no later than the writer reads what an earlier run left.
  [[nodiscard]] bool is_read_later(const Queue& queue, int writer) const {
    return queue.kind == QueueKind::queue &&
           std::ranges::any_of(setting_.flows, [&](const Flow& flow) {
             return !flow.is_write() && flow.op_index > writer &&
                    flow.op->sources[flow.operand].queue == &queue;
           });
  }

  int add_queue_store(const Queue& queue, int writer) {
    const std::int64_t entry = queue.blocking.tiles_per_cell();
    machine_.stores.push_back({.op = writer,
                               .queue = &queue,
                               .writer = static_cast<int>(machine_.pipes.size()),
                               .tiles_per_input = entry,
                               .capacity = entry * queue.entries,
                               .group = entry,
                               .frees = queue.entries >= machine_.input_count ||
                                        std::ranges::count(setting_.self_freeing, &queue) > 0});
    return static_cast<int>(machine_.stores.size()) - 1;
  }

  /// The stores of one op or queue are neighbours, in the order of its cells.
  [[nodiscard]] int first_store_of(const Source& source) const {
    if (source.op != nullptr) return machine_.cores[first_cores_[source.op_index]].store;
    const auto found = first_queue_stores_.find(source.queue);
    return found != first_queue_stores_.end() ? found->second : kNone;
  }

  void add_pipe(const Flow& flow, Pipe pipe, int first_store, int receiver,
                std::span<const Slot> slots) {
    PieceLimits limits{
        .granule = pipe.granule,
        .largest = std::max<std::int64_t>(1, std::llround(kLargestPieceBytes / flow.tile_bytes)),
        .keeps_order = flow.turns > 1};
    if (first_store != kNone) {
      const Store& store = machine_.stores[first_store];
      limits.group = store.group;
      limits.source_tiles = store.tiles_per_input;
    }
    PieceList list = cut_into_pieces(slots, limits);
    for (Piece& piece : list.pieces) piece.tap += static_cast<int>(machine_.taps.size());
    for (const PieceList::Source& source : list.sources) {
      Tap tap{.pipe = static_cast<int>(machine_.pipes.size()), .first = source.first};
      if (source.cell >= 0) route(flow, sending_cell(flow, source.cell, receiver), receiver, tap);
      if (source.cell >= 0 && first_store != kNone) {
        tap.store = first_store + source.cell;
        machine_.stores[tap.store].taps.push_back(static_cast<int>(machine_.taps.size()));
      }
      machine_.taps.push_back(std::move(tap));
    }
    pipe.op = flow.op_index;
    pipe.window = std::max<std::int64_t>(pipe.window, std::llround(kWindowBytes / flow.tile_bytes));
    pipe.pieces = std::move(list.pieces);
    pipe.tiles_per_input = std::ssize(slots);
    pipe.tile_bytes = flow.tile_bytes;
    pipe.cycles_per_tile = flow.cycles_per_tile;
    machine_.pipes.push_back(std::move(pipe));
  }

  void route(const Flow& flow, int from, int to, Tap& tap) {
    const auto add = [&](ResourceId resource, double bytes) {
      auto load = std::ranges::find(tap.loads, resource, &Load::resource);
      if (load == tap.loads.end()) load = tap.loads.insert(load, {resource});
      load->cycles_per_tile += bytes / router_.fabric().bandwidth(resource).bytes_per_cycle;
    };
    const Transfer one_tile{from, to, 1};
    router_.for_each_load(flow, std::span(&one_tile, 1), scratch_, add);
    tap.latency = router_.route(flow, from, to, 0, scratch_).real();
    scratch_.clear();
    tap.latency += router_.route_multicast(flow, to, scratch_).real();
    for (const ResourceId resource : scratch_) add(resource, flow.tile_bytes);
    if (flow.sender_cycles_per_tile > 0) {
      tap.loads.push_back(
          {firmware_of(first_cores_[flow.sender_index()] + from), flow.sender_cycles_per_tile});
    }
    if (flow.gatherer_cycles_per_tile > 0) {
      tap.loads.push_back(
          {firmware_of(first_cores_[flow.op_index] + to) + 1, flow.gatherer_cycles_per_tile});
    }
  }

  /// After the fabric's resources, each core has two: one that sends, and one that gathers.
  [[nodiscard]] int firmware_of(int core) const { return router_.fabric().size() + (2 * core); }

  /// A resource that one pipe has to itself, and cannot saturate, never delays anything.
  void drop_unshared_loads() {
    constexpr int kMatters = -2;
    std::vector<int> users(machine_.resources, kNone);
    for (const Tap& tap : machine_.taps) {
      for (const Load& load : tap.loads) {
        int& user = users[load.resource];
        const bool saturates = load.cycles_per_tile > machine_.pipes[tap.pipe].cycles_per_tile;
        user = saturates || (user != kNone && user != tap.pipe) ? kMatters : tap.pipe;
      }
    }
    for (Tap& tap : machine_.taps) {
      std::erase_if(tap.loads, [&](const Load& load) { return users[load.resource] != kMatters; });
    }
  }

  const EpochSetting& setting_;
  const std::vector<int>& first_cores_;
  Machine& machine_;
  NocRouter router_;
  Route scratch_;
  std::unordered_map<const Queue*, int> first_queue_stores_;
};

}  // namespace

void add_pipes(const EpochSetting& setting, const std::vector<int>& first_cores, Machine& machine) {
  PipeLayer(setting, first_cores, machine).lay();
}

}  // namespace tw::sim
