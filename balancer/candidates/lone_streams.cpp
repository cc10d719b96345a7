#include "balancer/candidates/lone_streams.h"

#include <algorithm>
#include <utility>

#include "cost/kernel_buffers.h"
#include "cost/stream_time.h"
#include "ir/mapping/queue_blocking.h"
#include "support/arithmetic.h"

namespace tw {
namespace {

using enum StreamLoad::Source;

/// Of a resident constant that does not fit its reader's input buffer.
double resending_cycles(StreamLoad load, const Node& source, const Candidate::Read& read,
                        const Target& target, Candidate& candidate) {
  const Extent grid = candidate.config.grid;
  const Extent holders{std::min(grid.rows, source.shape.rows),
                       std::min(grid.cols, source.shape.cols)};
  load.source = resident;
  load.fan_in = read.scan.grid.rows < grid.rows ? holders.rows : 1;
  candidate.gathering += whole_cycles(gatherer_cycles(load, target));
  StreamLoad sent = load;
  sent.tiles = read.from_queue.real() / load.tile_bytes / static_cast<double>(holders.area());
  return std::max(stream_cycles(load, target), sender_cycles(sent, 1, 1, target));
}

/// Weights that are cut into many bands have no buffer for each, so all columns of cores call on
/// the same few banks at once.
double banded_read_cycles(const OpConfig& config, const Candidate::Read& read,
                          const Target& target) {
  const auto [axis, bands] = config.streaming;
  if (axis != Axis::c || bands <= kMostBandBuffers) return 0;
  return read.from_queue.real() / target.dram.channel_bandwidth.bytes_per_cycle /
         ceil_div(config.grid.cols, bands);
}

}  // namespace

void price_streams(const MappingProblem& problem, NodeId id, const EpochOp& alone,
                   const std::vector<bool>& repeated, Candidate& candidate) {
  const Compute& op = problem.op(id);
  const Target& target = problem.target;
  const Extent grid = candidate.config.grid;
  double pace = candidate.kernel.real();
  candidate.reads.reserve(op.operands.size());
  for (int operand = 0; std::cmp_less(operand, op.operands.size()); ++operand) {
    const Node& source = problem.dataflow.nodes[op.operands[operand].from];
    const int position = op.netlist_operand(operand);
    const Bytes tile = tile_bytes(source.format);
    const OperandConfig& config = candidate.config.operands[operand];
    const OperandRole role = role_of(op, operand);
    const std::int64_t tiles =
        role.is_lookup() ? (role.is_flat() ? problem.dataflow.nodes[id].shape.tiles() : grid.area())
                         : shape_after(source.shape, alone.op->operands[position].tms)->tiles();
    const std::int64_t shares = role.shares(grid).area();
    Candidate::Read read{tile * tiles, tile * tiles / shares, tile * tiles};
    read.scan = operand_scan(alone, position).blocking;
    if (config.kernel_broadcast > 0) read.from_queue = tile * config.kernel_broadcast * shares;

    StreamLoad load{
        .source = role.is_flat() ? flat_queue : queue,
        .tile_bytes = tile.real(),
        .tiles = read.from_queue.real() / tile.real() / static_cast<double>(shares),
        .run_tiles = static_cast<double>(read.scan.ublock.cols) / (role.is_flat() ? kTileSide : 1),
        .windows = repeated[operand] ? candidate.blocking.t : 1.0};
    read.queue_time = whole_cycles(stream_cycles(load, target));
    if (config.resident) {
      candidate.prologue += tile * source.shape.tiles();
      if (config.kernel_broadcast == 0 && delivery_of(alone, position) != Delivery::held_whole)
        pace = std::max(pace, resending_cycles(load, source, read, target, candidate));
    } else if (source.host() != nullptr || source.is_constant()) {
      if (source.is_constant()) candidate.constant_reads += read.from_queue;
      pace = std::max(pace, read.queue_time.real());
      if (role.multicast == Multicast::along_column)
        pace = std::max(pace, banded_read_cycles(candidate.config, read, target));
    } else {
      pace = std::max(pace, load.bytes() / target.noc.stream.bytes_per_cycle);
    }
    candidate.reads.push_back(read);
  }
  if (alone.op->untilize_output) {
    const StreamLoad written{untilized, output_tile_bytes(*alone.op).real(),
                             static_cast<double>(candidate.blocking.tiles_per_cell())};
    pace = std::max(pace, stream_cycles(written, target));
  }
  candidate.pace = whole_cycles(pace);
}

}  // namespace tw
