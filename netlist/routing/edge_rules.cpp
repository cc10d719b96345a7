#include "netlist/routing/edge_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "netlist/routing/dram_reads.h"
#include "netlist/routing/flat_rows.h"
#include "netlist/routing/kernel_buffers.h"
#include "netlist/routing/route_tables.h"

namespace tw {
namespace {

/// No edge that leaves `op` can be judged while this fails.
bool check_output_buffer(const Op& op, Problems& problems) {
  std::string cause;
  if (op.buf_size_mb < 1 || (op.buf_size_mb > 1 && op.buf_size_mb % 2 != 0)) {
    cause =
        fmt::format("buf_size_mb is {}; it must be 1 or a positive even number", op.buf_size_mb);
  } else if (!one_divides_other(buffered_slices(op), op.blocking.t)) {
    cause = fmt::format("half of buf_size_mb ({}) and t ({}) must divide one way or the other",
                        buffered_slices(op), op.blocking.t);
  } else {
    return true;
  }
  problems.push_back({.rule = "output-buffer-size",
                      .subject = op.name,
                      .message = std::move(cause),
                      .remedy = "use buf_size_mb: 2",
                      .line = op.line.number});
  return false;
}

std::optional<EdgeFault> format_fault(DataFormat sent, DataFormat read) {
  if (sent == read) return std::nullopt;
  return EdgeFault{"edge-format",
                   fmt::format("{} arrives where {} is read", name_of(sent), name_of(read))};
}

/// When it spreads a prologue the backend overlooks runs that are longer than its piece so far, and
/// then loads the wrong tiles if the piece does not divide them.
std::optional<EdgeFault> spread_fault(const EpochOp& op, int operand, const Edge& edge,
                                      const TileMap& map) {
  const std::int64_t tiles = edge.scan.tiles_per_cell();
  const std::int64_t share = tiles / spread_cores(tiles, op.op->blocking.grid.rows);
  const std::int64_t piece =
      largest_dram_piece(std::gcd(map.spread_piece, share), input_tile_bytes(op, operand));
  if (map.piece % piece == 0) return std::nullopt;
  return EdgeFault{"prologue-blocking",
                   fmt::format("the backend would load it in pieces of {} tiles, but the queue's "
                               "blocks keep only {} together; block the queue as the op reads it",
                               piece, map.piece)};
}

std::optional<EdgeFault> prologue_fault(const EpochOp& op, int operand) {
  const Source& source = op.sources[operand];
  if (!source.prologue) return std::nullopt;
  if (op.op->kind == OpKind::embedding || op.op->kind == OpKind::tilizer) {
    return EdgeFault{"prologue-setting", "an embedding or a tilizer cannot read a prologue"};
  }
  if (op.graph != nullptr && source.queue->device != op.graph->device) {
    return EdgeFault{"prologue-device",
                     fmt::format("a prologue on chip {} cannot load into chip {}",
                                 source.queue->device, op.graph->device)};
  }
  return std::nullopt;
}

std::optional<EdgeFault> routing_fault(const EpochOp& op, int operand, RouteCache& cache) {
  if (reads_flat_rows(*op.op, operand)) return flat_rows_fault(op);
  if (op.op->kind == OpKind::embedding && op.sources[operand].queue == nullptr) {
    return EdgeFault{"flat-source", "an embedding's indices must come from a queue"};
  }
  const Edge edge = operand_edge(op, operand);
  const TileMap& map = cache.tables().map_of(edge);
  if (map.fault) return map.fault;
  if (op.op->kind == OpKind::embedding) {
    const Pipe& pipe = map.pipes.front();
    if (pipe.feeds.size() > 1 || pipe.tiles > map.piece || pipe.tiles > 2) {
      return EdgeFault{"flat-source",
                       fmt::format("each row of cores must find its indices in one piece of at "
                                   "most 2 tiles; these are {} tiles",
                                   pipe.tiles)};
    }
  }
  if (map.spread_piece != map.piece && delivery_of(op, operand) == Delivery::held_spread) {
    return spread_fault(op, operand, edge, map);
  }
  return std::nullopt;
}

/// An untilizing or gradient op writes its queue directly, with no pipe to rearrange tiles.
std::optional<EdgeFault> direct_write_fault(const Op& op, const Queue& queue) {
  const char* rule = op.gradient_op ? "gradient-queue" : "untilized-queue";
  if (!queue.input_tms.empty()) return EdgeFault{rule, "it can take no TMs"};
  if (op.gradient_op) {
    Blocking stored = queue.blocking;
    stored.order = op.blocking.order;
    if (stored != op.blocking)
      return EdgeFault{rule, "it must have the op's own grid, t and blocks"};
    if (queue.kind != QueueKind::ram) return EdgeFault{rule, "it must be a ram"};
  }
  const TileShape sent = op.blocking.shape();
  const TileShape held = queue.blocking.shape();
  if (sent == held) return std::nullopt;
  return EdgeFault{"edge-shape",
                   fmt::format("{}x{}x{} tiles (t x rows x columns) arrive where {}x{}x{} are held",
                               sent.t, sent.rows, sent.cols, held.t, held.rows, held.cols)};
}

std::optional<EdgeFault> write_fault(const EpochOp& op, const Queue& queue, RouteCache& cache) {
  if (op.op->untilize_output || op.op->gradient_op) return direct_write_fault(*op.op, queue);
  const TileMap& map = cache.tables().map_of(sink_edge(op, queue));
  if (map.fault) return map.fault;
  for (const Pipe& pipe : map.pipes) {
    if (pipe.stops.size() > 1) {
      return EdgeFault{"queue-writers", "a streamed stack cannot move between a queue's buffers"};
    }
    if (pipe.feeds.size() > 1) {
      return EdgeFault{"queue-writers",
                       fmt::format("{} cores would write buffer {}, which can have one writer",
                                   pipe.feeds.size(), pipe.stops.front().cell)};
    }
  }
  return std::nullopt;
}

}  // namespace

Problems edge_problems(const EpochOp& consumer, int operand, const Target& /*target*/,
                       RouteCache& cache) {
  Problems problems;
  const Op& op = *consumer.op;
  const Source& source = consumer.sources[operand];
  const auto report = [&](std::optional<EdgeFault> fault) {
    if (!fault) return;
    problems.push_back({.rule = std::move(fault->rule),
                        .subject = op.name,
                        .message = fmt::format("input {} ({}): {}", operand,
                                               op.operands[operand].name, fault->cause),
                        .line = op.line.number});
  };
  report(format_fault(source.format(), op.operands[operand].format));
  report(prologue_fault(consumer, operand));
  if (source.op == nullptr || check_output_buffer(*source.op, problems)) {
    report(routing_fault(consumer, operand, cache));
  }
  return problems;
}

Problems edge_problems(const EpochOp& consumer, int operand, const Target& target) {
  RouteCache cache;
  return edge_problems(consumer, operand, target, cache);
}

Problems sink_problems(const EpochOp& producer, const Queue& queue, RouteCache& cache) {
  Problems problems;
  const Op& op = *producer.op;
  const auto report = [&](std::optional<EdgeFault> fault) {
    if (!fault) return;
    problems.push_back({.rule = std::move(fault->rule),
                        .subject = queue.name,
                        .message = fmt::format("written by {}: {}", op.name, fault->cause),
                        .line = queue.line.number});
  };
  report(format_fault(op.out_format, queue.format));
  if (check_output_buffer(op, problems)) report(write_fault(producer, queue, cache));
  return problems;
}

}  // namespace tw
