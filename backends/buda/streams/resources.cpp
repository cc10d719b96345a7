#include "backends/buda/streams/resources.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>
#include <utility>

#include "backends/buda/limits.h"
#include "backends/buda/streams/streams.h"
#include "cost/traffic/flat_rows.h"
#include "cost/traffic/route_tables.h"
#include "ir/ops/model.h"
#include "support/arithmetic.h"

namespace tw {
namespace {

/// The divisor of `steps` nearest below `ideal`, or failing that above it; never 1 by choice.
std::int64_t pass_count(std::int64_t steps, std::int64_t ideal) {
  constexpr std::int64_t kReach = 1 << 16;  // Only an absurd epoch has none within this.
  for (std::int64_t passes = ideal; passes > std::max<std::int64_t>(ideal - kReach, 1); --passes) {
    if (steps % passes == 0) return passes;
  }
  for (std::int64_t passes = ideal + 1; passes < std::min(steps, ideal + kReach); ++passes) {
    if (steps % passes == 0) return passes;
  }
  return steps;
}

/// A FIFO that nobody gathers runs the whole epoch as a few long passes.
void time_fifo(const EpochOp& op, std::int64_t granules, Sender& sender) {
  constexpr std::int64_t kPhasesInPass = 15;
  const std::int64_t epoch_tiles = op.op->blocking.tiles_per_cell() * input_count_of(op);
  const bool one_pass = op.op->untilize_output || epoch_tiles / buda::kPhaseTiles <= kPhasesInPass;
  sender.passes = one_pass ? 1
                           : pass_count(epoch_tiles / std::gcd(epoch_tiles, granules),
                                        epoch_tiles / (kPhasesInPass * buda::kPhaseTiles));
  sender.fifo_tiles = epoch_tiles / sender.passes;
  sender.forced_unrolling = 1;
  const std::int64_t buffer = output_buffer_tiles(*op.op);
  const bool splits = sender.fifo_tiles > buda::kPhaseTiles;
  for (CoreLoad& core : sender.cores)
    core.needs_phase_of(splits ? std::lcm(buffer, granules) : buffer);
}

/// Plays the backend's part for one epoch: every source in turn adds its streams to the cores.
class EpochLoad {
 public:
  /// With `turned`, every op is taken to have the opposite `grid_transpose`.
  EpochLoad(const Epoch& epoch, RouteCache& cache, bool turned)
      : epoch_(epoch), cache_(cache), turned_(turned) {
    first_core_.reserve(epoch.ops.size() + 1);
    first_core_.push_back(0);
    for (const EpochOp& op : epoch.ops) {
      first_core_.push_back(first_core_.back() + op.op->blocking.grid.area());
    }
    cores_.resize(first_core_.back());
    for (int index = 0; std::cmp_less(index, epoch.ops.size()); ++index) add_output(index);
    add_queues();
  }

  std::span<CoreLoad> cores_of(int op) {
    return std::span(cores_).subspan(first_core_[op], first_core_[op + 1] - first_core_[op]);
  }

 private:
  /// Appends nothing for a faulty edge.
  void append_reader(Use use) {
    const EpochOp& op = epoch_.ops[use.op_index];
    OperandReader reader{.op = &op, .operand = use.operand, .edge = operand_edge(op, use.operand)};
    if (reads_flat_rows(*op.op, use.operand)) {
      if (flat_rows_fault(op)) return;
    } else {
      reader.map = &cache_.tables().map_of(reader.edge);
      if (reader.map->fault) return;
    }
    reader.scan = operand_scan(op, use.operand);
    reader.turned = turned_;
    reader.scan.sent_from_end ^= turned_;
    reader.delivery = delivery_of(op, use.operand);
    reader.tile = input_tile_bytes(op, use.operand);
    reader.granule = input_granule(op, use.operand);
    reader.buffer_tiles = input_buffer_tiles(op, use.operand);
    reader.cores = cores_of(use.op_index);
    readers_.push_back(reader);
  }

  /// How an op's output buffer is cut, which all of `readers_` and `writes_` decide together.
  Sender sender_of(int index) {
    const EpochOp& op = epoch_.ops[index];
    const Blocking& blocking = op.op->blocking;
    const std::int64_t half = blocking.block().area() * buffered_slices(*op.op);
    const std::int64_t slices = input_count_of(op) * blocking.t;
    Sender sender{.piece = half,
                  .scatters = false,
                  .halves = op.op->buf_size_mb > 1 && slices > buffered_slices(*op.op) ? 2 : 1,
                  .passes = ceil_div(slices, buffered_slices(*op.op)),
                  .cores = cores_of(index)};
    bool gathered = false;
    const auto include = [&](const TileMap& map) {
      sender.piece = map.padded ? 1 : std::gcd(sender.piece, map.piece);
      sender.scatters |= !map.in_order || map.piece != half;
      gathered |=
          std::ranges::any_of(map.pipes, [&](const TilePipe& pipe) { return pipe.tiles > half; });
    };
    std::int64_t granules = 1;
    for (const OperandReader& reader : readers_) {
      include(*reader.map);
      granules = std::min(std::lcm(granules, reader.granule), std::int64_t{1} << 30);
      const std::int64_t passes = reader.granule / reader.map->pipes.front().tiles;
      if (passes > 1) {
        sender.forced_unrolling =
            std::min(std::lcm(sender.forced_unrolling, passes), sender.passes);
      }
    }
    for (const TileMap* map : writes_) include(*map);
    if (!writes_.empty()) granules = std::lcm(granules, half);

    if (!sender.scatters && !gathered) time_fifo(op, granules, sender);
    return sender;
  }

  void add_output(int index) {
    const EpochOp& op = epoch_.ops[index];
    const Op& fields = *op.op;
    const Intermediates intermediates = fields.kind->intermediates(op);
    for (CoreLoad& core : cores_of(index)) {
      core.l1.intermediates = intermediates.bytes;
      for (int stream = 0; stream < intermediates.count; ++stream) {
        core.add_stream(1, overlay::kWholePhase, {});
      }
      if (fields.gradient_op) core.add_dram_stream(1, 0);
    }
    if (output_buffer_tiles(fields) < 1) return;

    readers_.clear();
    writes_.clear();
    for (const Use use : op.uses) append_reader(use);
    for (const Queue* queue : op.sinks) {
      if (fields.untilize_output) break;
      const TileMap& map = cache_.tables().map_of(sink_edge(op, *queue));
      if (!map.fault) writes_.push_back(&map);
    }
    const Sender sender = sender_of(index);
    for (const OperandReader& reader : readers_) add_pipes_from_l1(sender, reader);
    for (const TileMap* map : writes_) add_pipes_to_queue(sender, *map);

    std::int64_t tiles = output_buffer_tiles(fields);
    if (sender.scatters) {
      tiles = sender.halves == 2
                  ? tiles
                  : std::min(tiles, input_count_of(op) * fields.blocking.tiles_per_cell());
    }
    const bool all_mapped = readers_.size() + writes_.size() == op.uses.size() + op.sinks.size();
    for (CoreLoad& core : sender.cores) {
      core.unread |= all_mapped && core.forks == 0 && !(readers_.empty() && writes_.empty());
      core.l1.output = output_tile_bytes(fields) * tiles;
      core.needs_phase_of(sender.scatters ? sender.piece * sender.halves : tiles);
      core.fork_table = std::max(core.fork_table, core.forks - (sender.scatters ? 0 : 1));
      if (fields.untilize_output) {
        core.add_plain_stream(sender.fifo_tiles, {});
        core.add_dram_stream(1, 0);
        ++core.dram_writes;
        ++core.dram_buffers;
      }
    }
  }

  void add_queues() {
    struct QueueUse {
      const Source* source;
      const std::string* reader;
      Use use;
    };
    std::vector<QueueUse> uses;
    for (int index = 0; std::cmp_less(index, epoch_.ops.size()); ++index) {
      const EpochOp& op = epoch_.ops[index];
      for (int operand = 0; std::cmp_less(operand, op.sources.size()); ++operand) {
        const Source& source = op.sources[operand];
        if (source.queue != nullptr) uses.push_back({&source, &op.op->name, {index, operand}});
      }
    }
    // The backend takes a queue's readers in the order of their names, and the piece depends on it.
    const auto group = [](const QueueUse& use) {
      return std::pair(reinterpret_cast<std::uintptr_t>(use.source->queue), use.source->prologue);
    };
    std::ranges::sort(uses, [&](const QueueUse& a, const QueueUse& b) {
      if (group(a) != group(b)) return group(a) < group(b);
      return std::tie(*a.reader, a.use) < std::tie(*b.reader, b.use);
    });
    for (std::size_t start = 0, end = 0; start < uses.size(); start = end) {
      readers_.clear();
      for (; end < uses.size() && group(uses[end]) == group(uses[start]); ++end) {
        append_reader(uses[end].use);
      }
      if (!readers_.empty()) add_queue_reads(readers_, cache_);
    }
  }

  const Epoch& epoch_;
  RouteCache& cache_;
  bool turned_;
  std::vector<std::int64_t> first_core_;
  std::vector<CoreLoad> cores_;
  std::vector<OperandReader> readers_;
  std::vector<const TileMap*> writes_;
};

int device_of(const EpochOp& op) { return op.graph != nullptr ? op.graph->device : 0; }

/// Each chip's distinct tile sizes. Every core keeps a header buffer for each.
std::vector<std::pair<int, Bytes>> tile_sizes_of(const Epoch& epoch) {
  std::vector<std::pair<int, Bytes>> sizes;
  for (const EpochOp& op : epoch.ops) {
    const auto include = [&](Bytes tile) {
      const std::pair size(device_of(op), tile);
      if (std::ranges::find(sizes, size) == sizes.end()) sizes.push_back(size);
    };
    if (!op.op->kind.traits().on_workers) continue;
    for (int operand = 0; std::cmp_less(operand, op.sources.size()); ++operand) {
      include(input_tile_bytes(op, operand));
    }
    if (output_buffer_tiles(*op.op) > 0) include(output_tile_bytes(*op.op));
    if (const Intermediates kept = op.op->kind->intermediates(op);
        kept.count > 0 && kept.in_intermed_format) {
      include(tile_bytes(op.op->intermed_format, op.op->tile));
    }
  }
  return sizes;
}

std::vector<OpResources> busiest_cores(const Epoch& epoch, const Target& target,
                                       std::span<EpochLoad> loads) {
  const std::vector<std::pair<int, Bytes>> sizes = tile_sizes_of(epoch);
  std::vector<OpResources> all(epoch.ops.size());
  for (int index = 0; std::cmp_less(index, all.size()); ++index) {
    const EpochOp& op = epoch.ops[index];
    if (!op.op->kind.traits().on_workers) continue;
    OpResources& resources = all[index];
    for (EpochLoad& load : loads) {
      for (const CoreLoad& core : load.cores_of(index)) include_core(core, target, resources);
    }
    resources.tile_sizes =
        static_cast<int>(std::ranges::count(sizes, device_of(op), &std::pair<int, Bytes>::first));
    resources.l1.pipes += buda::kHeaderBuffer * std::max(resources.tile_sizes - 1, 0);
    resources.l1.overlay =
        extra_overlay(std::max(op.op->overlay_size, overlay_size_for(resources, target)), target);
  }
  return all;
}

}  // namespace

std::vector<OpResources> measure_resources(const Epoch& epoch, const Target& target,
                                           RouteCache& cache, bool may_turn) {
  std::vector<EpochLoad> loads;
  loads.emplace_back(epoch, cache, false);
  if (may_turn) loads.emplace_back(epoch, cache, true);
  return busiest_cores(epoch, target, loads);
}

Bytes extra_overlay(Bytes overlay_size, const Target& target) {
  const Bytes extra = std::max(overlay_size - target.core.overlay_bytes, Bytes{});
  return buda::kOverlayPage * (extra.count / buda::kOverlayPage.count);
}

Bytes overlay_size_for(const OpResources& resources, const Target& target) {
  const Bytes missing = resources.overlay_blob - target.core.overlay_bytes;
  if (missing <= Bytes{}) return {};
  return target.core.overlay_bytes + Bytes{round_up(missing.count, buda::kOverlayPage.count)};
}

}  // namespace tw
