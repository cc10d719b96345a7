#include "backends/metalium/wiring.h"

#include <fmt/core.h>

#include "backends/metalium/compute_arguments.h"
#include "backends/metalium/formats.h"
#include "backends/metalium/runs.h"
#include "cost/traffic/traffic.h"
#include "ir/ops/model.h"

namespace tw::metalium {
namespace {

using tables::kNone;
using tables::Word;

Word word(std::int64_t count) { return static_cast<Word>(count); }
Word word(Bytes bytes) { return word(bytes.count); }

/// A part of a table, with the lists that it points to.
template <class Part>
struct Linked {
  Part part{};
  std::vector<tables::Peer> peers;
  std::vector<Word> listeners;
};

struct Core {
  CoreIndex at;
  std::vector<Linked<tables::Feed>> feeds;
  std::map<int, Linked<tables::Holding>> holdings;  ///< By operand.
  std::vector<Linked<tables::Outlet>> outlets;      ///< Its output buffer, then its queues.
  /// For each outlet, the peers of other cores that release it.
  std::vector<std::vector<tables::Peer*>> releasers;
  Word counters = 0;

  [[nodiscard]] Word place() const { return tables::core_place(at.row, at.col); }
  [[nodiscard]] Word remote(Word counter) const {
    return tables::remote_counter(at.row, at.col, counter);
  }
};

/// Lays parts one after another, and their lists behind them.
class TableWriter {
 public:
  explicit TableWriter(std::size_t head_bytes) : head_bytes_(head_bytes) {}

  template <class Part>
  void add(Linked<Part> linked) {
    linked.part.runs.peers = next();
    linked.part.runs.peer_count = linked.peers.size();
    for (const tables::Peer& peer : linked.peers) append_words(lists_, peer);
    if constexpr (requires { linked.part.listeners; }) {
      linked.part.listeners = next();
      linked.part.listener_count = linked.listeners.size();
      lists_.insert(lists_.end(), linked.listeners.begin(), linked.listeners.end());
    }
    append_words(head, linked.part);
  }

  std::vector<Word> finish() && {
    head.insert(head.end(), lists_.begin(), lists_.end());
    head.resize(round_up<std::int64_t>(std::ssize(head), kAlignment / sizeof(Word)));
    return std::move(head);
  }

  std::vector<Word> head;

 private:
  [[nodiscard]] Word next() const { return head_bytes_ + (lists_.size() * sizeof(Word)); }

  std::size_t head_bytes_;
  std::vector<Word> lists_;
};

class Wiring {
 public:
  Wiring(const Epoch& epoch, std::span<const CoreLayout> layouts, int inputs,
         const DramLayout& dram, ConstantPool& pool)
      : epoch_(epoch),
        layouts_(layouts),
        inputs_(inputs),
        dram_(dram),
        pool_(pool),
        cores_(epoch.ops.size()) {}

  std::vector<std::vector<CoreTables>> run() && {
    const int ops = static_cast<int>(epoch_.ops.size());
    for (int op = 0; op < ops; ++op) add_cores(op);
    for (int op = 0; op < ops; ++op) {
      for (int operand = 0; operand < std::ssize(layouts_[op].operands); ++operand)
        add_feeds(op, operand);
    }
    for (std::vector<Core>& cores : cores_) std::ranges::for_each(cores, number_releases);
    std::vector<std::vector<CoreTables>> tables(ops);
    for (int op = 0; op < ops; ++op) {
      for (const Core& core : cores_[op]) tables[op].push_back(tables_of(op, core));
    }
    return tables;
  }

 private:
  [[noreturn]] void refuse(int op, const char* rule, std::string message) const {
    const Op& own = *epoch_.ops[op].op;
    throw Refusal(Problem{
        .rule = rule, .subject = own.name, .message = std::move(message), .line = own.line.number});
  }

  /// The kernels count in 32 bits.
  [[nodiscard]] Word over_all_inputs(int op, std::int64_t tiles) const {
    if (tiles * (inputs_ + 1) >= 1 << 30)
      refuse(op, "metalium-tables", "a core would move over 2^30 tiles in one epoch");
    return word(tiles * inputs_);
  }

  tables::Runs store(std::vector<tables::Run> runs, Bytes chunk) {
    const Word count = runs.size();
    runs.resize(round_up(count, tables::kChunkRuns));
    return {.start = pool_.add(runs), .count = count, .chunk = word(chunk)};
  }

  static tables::Peer fixed(tables::Address start, std::int64_t ring, std::int64_t stride = 0) {
    return {.start = start,
            .ring = word(ring),
            .stride = word(stride),
            .counter = kNone,
            .release = kNone};
  }

  [[nodiscard]] tables::Peer in_dram(const Queue& queue, int cell) const {
    const QueueHome& home = dram_.home(queue);
    const std::int64_t tiles = queue.blocking.tiles_per_cell();
    tables::Peer peer =
        fixed(home.buffers.at(cell), home.entries * tiles, home.constant ? 0 : tiles);
    peer.pointer = home.pointer;
    return peer;
  }

  tables::Peer filled_with(float value, DataFormat format) {
    std::array<float, kFullTile.area()> values{};
    values.fill(value);
    std::string bytes(device_tile_bytes(format).count, '\0');
    encode_tile(values, format, bytes.data());
    return fixed(pool_.add(std::move(bytes)), 1);
  }

  tables::Peer padding_of(const Operand& operand) {
    const auto pad = std::ranges::find(operand.tms, TmKind::pad, &Tm::kind);
    return filled_with(pad->value, operand.format);
  }

  void add_cores(int index) {
    const EpochOp& op = epoch_.ops[index];
    const Extent grid = op.op->blocking.grid;
    for (int cell = 0; cell < grid.area(); ++cell) {
      const std::size_t operands = layouts_[index].operands.size();
      // The first counters are the multicasts', which must have one address on all these cores.
      cores_[index].push_back(
          {.at = op.op->core_of(cell / grid.cols, cell % grid.cols),
           .outlets = {{}},
           .releasers = std::vector<std::vector<tables::Peer*>>(op.sinks.size() + 1),
           .counters = word(2 * std::ssize(layouts_[index].operands))});
      cores_[index].back().feeds.reserve(operands);
    }
    for (std::int64_t sink = 0; sink < std::ssize(op.sinks); ++sink) {
      const Queue& queue = *op.sinks[sink];
      writers_[&queue] = {index, static_cast<int>(sink) + 1};
      const std::vector<std::vector<Slot>> slots = slots_written(op, queue);
      for (int cell = 0; cell < grid.area(); ++cell) {
        RunList list = runs_of(slots[cell], 0);
        for (tables::Run& run : list.runs) {
          if (list.cells[run.peer] < 0) run.peer = kNone;
        }
        Linked<tables::Outlet>& outlet = cores_[index][cell].outlets.emplace_back();
        outlet.part.runs = store(list.runs, layouts_[index].sink_chunks + (kChunkBytes * sink));
        outlet.part.capacity = word(dram_.home(queue).entries * op.op->blocking.tiles_per_cell());
        for (const int to : list.cells) outlet.peers.push_back(in_dram(queue, std::max(to, 0)));
      }
    }
  }

  /// Has `reader` hear from an outlet of `maker`.
  static void listen(Core& reader, tables::Peer& peer, Core& maker, int outlet) {
    peer.counter = reader.counters++;
    maker.outlets[outlet].listeners.push_back(reader.remote(peer.counter));
    maker.releasers[outlet].push_back(&peer);
  }

  /// The listeners of one outlet release it by neighbouring counters.
  static void number_releases(Core& core) {
    for (std::size_t outlet = 0; outlet < core.outlets.size(); ++outlet) {
      core.outlets[outlet].part.first_release = core.counters;
      for (tables::Peer* peer : core.releasers[outlet])
        peer->release = core.remote(core.counters++);
    }
  }

  /// Makes `peer` the cell `cell` of what the operand reads, for the core `reader`.
  void connect(int index, int operand, int cell, Core& reader, tables::Peer& peer) {
    const Source& source = epoch_.ops[index].sources[operand];
    const OperandLayout& layout = layouts_[index].operands[operand];
    if (layout.share > 0) {
      Core& holder = cores_[index][cell];
      peer = fixed({holder.place(), word(layout.share_start)}, layout.share);
      peer.counter = reader.counters++;
      holder.holdings.at(operand).listeners.push_back(reader.remote(peer.counter));
    } else if (source.op != nullptr) {
      Core& maker = cores_[source.op_index][cell];
      const CircularBuffer& output = layouts_[source.op_index].output;
      peer = fixed({maker.place(), word(output.start)}, output.tiles,
                   source.blocking().tiles_per_cell());
      listen(reader, peer, maker, 0);
    } else {
      peer = in_dram(*source.queue, cell);
      const auto writer = writers_.find(source.queue);
      if (writer == writers_.end()) return;
      const auto [maker, outlet] = writer->second;
      if (source.queue->blocking != epoch_.ops[maker].op->blocking ||
          !source.queue->input_tms.empty() || peer.stride == 0)
        refuse(index, "metalium-kernel",
               "a queue inside an epoch must be a FIFO in its writer's blocks");
      listen(reader, peer, cores_[maker][cell], outlet);
    }
  }

  /// Has `holder` load `slots` of the operand's queue.
  void hold(int index, int operand, int holder, std::span<const Slot> slots) {
    const EpochOp& op = epoch_.ops[index];
    const OperandLayout& layout = layouts_[index].operands[operand];
    const RunList list = runs_of(slots, 0);
    Linked<tables::Holding>& holding = cores_[index][holder].holdings[operand];
    holding.part = {word(layout.share_start), word(std::ssize(slots)),
                    word(device_tile_bytes(layout.buffer.format)),
                    store(list.runs, layout.share_chunk)};
    for (const int cell : list.cells)
      holding.peers.push_back(cell < 0 ? padding_of(op.op->operands[operand])
                                       : in_dram(*op.sources[operand].queue, cell));
  }

  /// Gives each buffer of the queue to a core. Returns the slot at which each then begins.
  std::vector<Slot> hold_by_cell(int index, int operand) {
    const EpochOp& op = epoch_.ops[index];
    const Blocking& queue = op.sources[operand].blocking();
    std::map<int, std::vector<Slot>> held;
    std::vector<Slot> starts;
    for (int cell = 0; cell < queue.grid.area(); ++cell) {
      const int holder = holder_of(op, operand, cell);
      starts.push_back(slot_at(holder, std::ssize(held[holder])));
      for (std::int64_t tile = 0; tile < queue.tiles_per_cell(); ++tile)
        held[holder].push_back(slot_at(cell, tile));
    }
    for (const auto& [holder, slots] : held) hold(index, operand, holder, slots);
    return starts;
  }

  /// Cuts what one column reads among its cores, and makes `slots` name those.
  void spread(int index, int operand, int column, std::vector<Slot>& slots) {
    const std::int64_t share = layouts_[index].operands[operand].share;
    for (std::int64_t first = 0; first < std::ssize(slots); first += share) {
      const auto holder =
          static_cast<int>((first / share * epoch_.ops[index].op->blocking.grid.cols) + column);
      hold(index, operand, holder, std::span(slots).subspan(first, share));
      for (std::int64_t tile = 0; tile < share; ++tile) slots[first + tile] = slot_at(holder, tile);
    }
  }

  void add_runs(int index, int operand, Core& core, std::span<const Slot> slots) {
    const EpochOp& op = epoch_.ops[index];
    const RunList list = runs_of(slots, op.sources[operand].blocking().tiles_per_cell());
    Linked<tables::Feed>& feed = core.feeds.back();
    feed.part.runs = store(list.runs, layouts_[index].operands[operand].chunk);
    feed.peers.resize(list.cells.size());
    for (std::size_t peer = 0; peer < list.cells.size(); ++peer) {
      if (list.cells[peer] < 0) {
        feed.peers[peer] = padding_of(op.op->operands[operand]);
        continue;
      }
      connect(index, operand, list.cells[peer], core, feed.peers[peer]);
      feed.peers[peer].due = list.first_needed[peer];
    }
  }

  static void add_multicast(Core& sender, std::vector<Core*> group) {
    std::erase(group, &sender);
    if (group.empty()) return;
    tables::Feed& feed = sender.feeds.back().part;
    feed.role = tables::kSender;
    feed.first_receiver = group.front()->place();
    feed.last_receiver = group.back()->place();
    feed.receivers = group.size();
    for (Core* core : group) {
      core->feeds.back().part.role = tables::kReceiver;
      core->feeds.back().part.sender = sender.remote(feed.credits);
    }
  }

  void add_lookups(int index) {
    const EpochOp& op = epoch_.ops[index];
    const Blocking& blocking = op.op->blocking;
    const Queue& table = *op.sources[0].queue;
    for (int cell = 0; cell < blocking.grid.area(); ++cell) {
      auto& [feed, peers, listeners] = cores_[index][cell].feeds.back();
      feed.role = tables::kLookup;
      feed.total = over_all_inputs(index, blocking.tiles_per_cell());
      feed.runs = {.count = word(blocking.tiles_per_cell()),
                   .chunk = word(layouts_[index].operands[0].chunk)};
      feed.columns = blocking.block().cols;
      feed.first_column = cell % blocking.grid.cols * feed.columns;
      peers = {in_dram(*op.sources[1].queue, cell / blocking.grid.cols),
               filled_with(0, table.format)};
      for (const tables::Address part : dram_.home(table).buffers)
        peers.push_back(fixed(part, table.blocking.block().cols));
    }
  }

  void add_feeds(int index, int operand) {
    const EpochOp& op = epoch_.ops[index];
    const OperandLayout& layout = layouts_[index].operands[operand];
    std::vector<Core>& cores = cores_[index];
    if (layout.buffer.tiles == 0) return;
    for (Core& core : cores) {
      core.feeds.push_back({{.buffer = word(operand),
                             .start = word(layout.buffer.start),
                             .ring = word(layout.buffer.tiles),
                             .granule = word(layout.granule),
                             .tile_bytes = word(device_tile_bytes(layout.buffer.format)),
                             .total = word(layout.buffer.tiles),
                             .credits = word(2 * std::int64_t{operand}),
                             .arrivals = word((2 * operand) + 1)}});
    }
    if (op.op->kind.is<chip::Embedding>()) return add_lookups(index);
    if (operand == std::ssize(op.sources)) {
      for (Core& core : cores) {
        core.feeds.back().part.runs = store({{.count = 1}}, layout.chunk);
        core.feeds.back().peers = {filled_with(1, layout.buffer.format)};
      }
      return;
    }
    add_edge(index, operand);
  }

  void add_edge(int index, int operand) {
    const EpochOp& op = epoch_.ops[index];
    const OperandLayout& layout = layouts_[index].operands[operand];
    const OperandScan scan = operand_scan(op, operand);
    const Extent grid = op.op->blocking.grid;
    const Extent shares = scan.blocking.grid;
    if (layout.delivery == Delivery::held_whole &&
        (op.sources[operand].queue == nullptr || !dram_.home(*op.sources[operand].queue).constant))
      refuse(index, "metalium-kernel",
             fmt::format("input {} stays in L1, so it must be a constant", operand));
    const std::vector<Slot> starts = layout.delivery == Delivery::held_by_cell
                                         ? hold_by_cell(index, operand)
                                         : std::vector<Slot>();
    TileWalk walk(operand_edge(op, operand));
    for (int share = 0; share < shares.area(); ++share) {
      std::vector<Slot> slots = slots_read(op, operand, walk, share);
      if (layout.delivery == Delivery::held_spread) spread(index, operand, share, slots);
      for (Slot& slot : slots) {
        if (!starts.empty() && slot != kPaddingSlot) slot = starts[cell_of(slot)] + offset_of(slot);
      }
      std::vector<Core*> group;
      for (int cell = 0; cell < grid.area(); ++cell) {
        if ((cell / grid.cols % shares.rows * shares.cols) + (cell % grid.cols % shares.cols) ==
            share)
          group.push_back(&cores_[index][cell]);
      }
      if (layout.delivery != Delivery::held_whole) {
        for (Core* core : group)
          core->feeds.back().part.total = over_all_inputs(index, std::ssize(slots));
      }
      Core& sender = cores_[index][receiving_cell(*op.op, scan, share)];
      add_runs(index, operand, sender, slots);
      add_multicast(sender, std::move(group));
    }
  }

  [[nodiscard]] CoreTables tables_of(int index, const Core& core) const {
    using namespace tables;
    const CoreLayout& layout = layouts_[index];
    const Blocking& blocking = epoch_.ops[index].op->blocking;
    TableWriter reader(sizeof(Reader) + (core.feeds.size() * sizeof(tables::Feed)) +
                       (core.holdings.size() * sizeof(Holding)));
    append_words(reader.head, Reader{word(inputs_), word(std::ssize(core.feeds)),
                                     word(std::ssize(core.holdings))});
    for (const auto& feed : core.feeds) reader.add(feed);
    for (const auto& [operand, holding] : core.holdings) reader.add(holding);

    TableWriter writer(sizeof(Writer) + (core.outlets.size() * sizeof(Outlet)));
    append_words(
        writer.head,
        Writer{word(layout.output.start), word(layout.output.tiles), word(blocking.ublock.area()),
               word(device_tile_bytes(layout.output.format)),
               over_all_inputs(index, blocking.tiles_per_cell()), word(std::ssize(core.outlets))});
    for (const auto& outlet : core.outlets) writer.add(outlet);

    CoreTables result{core.at, std::move(reader).finish(), std::move(writer).finish()};
    const auto fits = [](const std::vector<Word>& words, AddressRange room) {
      return std::cmp_less_equal(words.size() * sizeof(Word), (room.end - room.begin).count);
    };
    if (core.counters > kCounters || !fits(result.reader, layout.reader_table) ||
        !fits(result.writer, layout.writer_table))
      refuse(index, "metalium-tables", "one of its cores has more peers than its tables hold");
    return result;
  }

  const Epoch& epoch_;
  std::span<const CoreLayout> layouts_;
  int inputs_;
  const DramLayout& dram_;
  ConstantPool& pool_;
  std::vector<std::vector<Core>> cores_;
  std::map<const Queue*, std::pair<int, int>> writers_;  // The op, and its outlet.
};

}  // namespace

std::vector<std::vector<CoreTables>> wire(const Epoch& epoch, std::span<const CoreLayout> layouts,
                                          int inputs, const DramLayout& dram, ConstantPool& pool) {
  return Wiring(epoch, layouts, inputs, dram, pool).run();
}

}  // namespace tw::metalium
