#include "cost/traffic/edge_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "netlist/routing/backend_limits.h"
#include "backends/buda/streams/dram_reads.h"
#include "cost/traffic/flat_rows.h"
#include "cost/kernel_buffers.h"
#include "cost/traffic/route_tables.h"
#include "backends/buda/limits.h"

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

/// When it spreads a prologue the backend overlooks runs that are longer than its piece so far, and
/// then loads the wrong tiles if the piece does not divide them.
std::optional<EdgeFault> spread_fault(const EpochOp& op, int operand, const RoutedEdge& edge,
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

/// An embedding's indices are read as a list, which must come in one piece.
std::optional<EdgeFault> index_fault(const EpochOp& op, int operand, const TileMap& map) {
  const std::int64_t tiles = map.pipes.front().tiles;
  const std::int64_t most = std::min(input_buffer_tiles(op, operand),
                                     buda::kDramPiece.count / input_tile_bytes(op, operand).count);
  if (tiles <= std::min(map.piece, most)) return std::nullopt;
  return EdgeFault{
      "flat-source",
      fmt::format(
          "each row of cores must find its indices in one piece of at most {} tiles; these are {}",
          most, tiles)};
}

std::optional<EdgeFault> index_push_fault(const EpochOp& op, int operand) {
  const Queue* queue = op.sources[operand].queue;
  const int indices = op.op->attributes.num_indices;
  if (queue == nullptr || !queue->fed_by_host() || queue->entries == 1 ||
      indices <= buda::kPushedIndices)
    return std::nullopt;
  return EdgeFault{"index-push",
                   fmt::format("a core takes {} indices, and in a push of several entries the host "
                               "fills those beyond {} from entry 0; use more rows of cores, or "
                               "several embeddings",
                               indices, buda::kPushedIndices)};
}

/// The backend holds a prologue one way for each op, whichever operands read it.
std::optional<EdgeFault> shared_prologue_fault(const EpochOp& op, int operand) {
  const Source& source = op.sources[operand];
  for (int earlier = 0; source.prologue && earlier < operand; ++earlier) {
    if (op.sources[earlier].queue != source.queue) continue;
    const Delivery delivery = delivery_of(op, operand);
    if (delivery != delivery_of(op, earlier) || delivery == Delivery::held_spread) {
      return EdgeFault{
          "prologue-blocking",
          fmt::format("input {} needs the same prologue held another way; give each its own queue",
                      earlier)};
    }
  }
  return std::nullopt;
}

std::optional<EdgeFault> read_fault(const EpochOp& op, int operand, RouteCache& cache) {
  if (reads_flat_rows(*op.op, operand)) return flat_rows_fault(op);
  const RoutedEdge edge = operand_edge(op, operand);
  const TileMap& map = cache.tables().map_of(edge);
  if (map.fault) return map.fault;
  if (op.op->kind == OpKind::embedding) {
    if (auto fault = index_fault(op, operand, map)) return fault;
    return index_push_fault(op, operand);
  }
  if (auto fault = shared_prologue_fault(op, operand)) return fault;
  if (map.spread_piece != map.piece && delivery_of(op, operand) == Delivery::held_spread) {
    return spread_fault(op, operand, edge, map);
  }
  return std::nullopt;
}

std::optional<EdgeFault> write_fault(const EpochOp& op, const Queue& queue, RouteCache& cache) {
  // These write their queue directly, through no pipe.
  if (op.op->untilize_output || op.op->gradient_op) return std::nullopt;
  const TileMap& map = cache.tables().map_of(sink_edge(op, queue));
  if (map.fault) return map.fault;
  for (const TilePipe& pipe : map.pipes) {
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
  const Op* producer = consumer.sources[operand].op;
  if (producer != nullptr && !check_output_buffer(*producer, problems)) return problems;
  if (const std::optional<EdgeFault> fault = read_fault(consumer, operand, cache)) {
    problems.push_back({.rule = fault->rule,
                        .subject = op.name,
                        .message = fmt::format("input {} ({}): {}", operand,
                                               op.operands[operand].name, fault->cause),
                        .line = op.line.number});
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
  if (!check_output_buffer(op, problems)) return problems;
  if (const std::optional<EdgeFault> fault = write_fault(producer, queue, cache)) {
    problems.push_back({.rule = fault->rule,
                        .subject = queue.name,
                        .message = fmt::format("written by {}: {}", op.name, fault->cause),
                        .line = queue.line.number});
  }
  return problems;
}

}  // namespace tw
