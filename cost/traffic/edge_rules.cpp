#include "cost/traffic/edge_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "cost/kernel_buffers.h"
#include "cost/traffic/flat_rows.h"
#include "cost/traffic/route_tables.h"

namespace tw {
namespace {

std::optional<EdgeFault> read_fault(const EpochOp& op, int operand, const Runtime& runtime,
                                    RouteCache& cache) {
  if (reads_flat_rows(*op.op, operand)) return flat_rows_fault(op);
  const TileMap& map = cache.tables().map_of(operand_edge(op, operand));
  return map.fault ? map.fault : runtime.read_fault(op, operand, cache);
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

std::optional<Problem> output_buffer_problem(const Op& op) {
  std::string cause;
  if (op.buf_size_mb < 1 || (op.buf_size_mb > 1 && op.buf_size_mb % 2 != 0)) {
    cause =
        fmt::format("buf_size_mb is {}; it must be 1 or a positive even number", op.buf_size_mb);
  } else if (!one_divides_other(buffered_slices(op), op.blocking.t)) {
    cause = fmt::format("half of buf_size_mb ({}) and t ({}) must divide one way or the other",
                        buffered_slices(op), op.blocking.t);
  } else {
    return std::nullopt;
  }
  return Problem{.rule = "output-buffer-size",
                 .subject = op.name,
                 .message = std::move(cause),
                 .remedy = "use buf_size_mb: 2",
                 .line = op.line.number};
}

Problems edge_problems(const EpochOp& consumer, int operand, const Runtime& runtime,
                       RouteCache& cache) {
  Problems problems;
  const Op& op = *consumer.op;
  const Op* producer = consumer.sources[operand].op;
  if (producer != nullptr && output_buffer_problem(*producer)) return problems;
  if (const std::optional<EdgeFault> fault = read_fault(consumer, operand, runtime, cache)) {
    problems.push_back({.rule = fault->rule,
                        .subject = op.name,
                        .message = fmt::format("input {} ({}): {}", operand,
                                               op.operands[operand].name, fault->cause),
                        .line = op.line.number});
  }
  return problems;
}

Problems sink_problems(const EpochOp& producer, const Queue& queue, RouteCache& cache) {
  Problems problems;
  const Op& op = *producer.op;
  if (output_buffer_problem(op)) return problems;
  if (const std::optional<EdgeFault> fault = write_fault(producer, queue, cache)) {
    problems.push_back({.rule = fault->rule,
                        .subject = queue.name,
                        .message = fmt::format("written by {}: {}", op.name, fault->cause),
                        .line = queue.line.number});
  }
  return problems;
}

}  // namespace tw
