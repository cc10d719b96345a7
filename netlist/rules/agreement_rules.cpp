#include "netlist/rules/agreement_rules.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>

#include "netlist/limits.h"
#include "netlist/rules/findings.h"
#include "netlist/rules/tile_rules.h"

namespace tw {
namespace {

/// A TileShape whose sides come from attributes, so may be far too large.
struct WantedShape {
  std::int64_t t;
  std::int64_t rows;
  std::int64_t cols;
};

/// What a kernel with these blocks on each core takes as operand `index`.
WantedShape kernel_operand(OpKind kind, const Attributes& attributes, const Blocking& blocking,
                           int index) {
  const Extent grid = blocking.grid;
  WantedShape shape{blocking.t, std::int64_t{grid.rows} * blocking.block().rows,
                    std::int64_t{grid.cols} * blocking.block().cols};
  const std::int64_t inner = std::int64_t{attributes.m_k} * attributes.u_kt;
  if ((kind == OpKind::matmul || kind == OpKind::depthwise) && index < 2) {
    if (kind == OpKind::matmul && attributes.accumulate) shape.t *= attributes.z;
    if (index == 1) shape.rows = inner;
    if (index == 0)
      shape.cols =
          kind == OpKind::matmul ? inner : attributes.m_k * std::int64_t{blocking.block().cols};
  } else if (kind == OpKind::topk || (kind == OpKind::reduce && attributes.dim == Axis::c)) {
    shape.cols = grid.cols * inner;
  } else if (kind == OpKind::reduce && attributes.dim == Axis::r) {
    shape.rows = grid.rows * inner;
  } else if (kind == OpKind::reduce) {
    shape.t *= attributes.z;
  }
  return shape;
}

/// The first step that reads an input decides how it is delivered.
WantedShape fused_operand(const Op& op, const FusedOp& fused, int index) {
  const Register wanted{Register::Kind::input, index};
  for (const SubOp& step : std::views::join(fused.schedules)) {
    const auto read = std::ranges::find(step.operands, wanted, &SubOperand::source);
    if (read == step.operands.end()) continue;
    const Blocking blocking{op.blocking.grid, op.blocking.t, step.mblock, step.ublock};
    return kernel_operand(step.kind, step.attributes, blocking,
                          static_cast<int>(read - step.operands.begin()));
  }
  fail_internally("no step reads an input of a fused op");
}

/// What `whole` takes as operand `index`. A side that it leaves free is taken from `given`.
WantedShape wanted_shape(const EpochOp& whole, int index, TileShape given) {
  const Op& op = *whole.op;
  const Extent grid = op.blocking.grid;
  if (whole.fused != nullptr) return fused_operand(op, *whole.fused, index);
  WantedShape shape = kernel_operand(op.kind, op.attributes, op.blocking, index);
  if (op.is_sparse() && (index == 0 || index == 2)) {
    const SparseAttributes& sparse = op.attributes.sparse;
    const std::int64_t tiles = index == 0 ? sparse.num_sparse_tiles : sparse.num_index_tiles;
    return {1, grid.rows, tiles * grid.cols};
  }
  if (op.is_sparse() && index == 1) shape.t = given.t;
  if (op.kind == OpKind::embedding) {
    return index == 0 ? WantedShape{given.t, given.rows, shape.cols}
                      : WantedShape{1, grid.rows, whole.sources[1].blocking().mblock.cols};
  }
  if (op.kind == OpKind::splice) {
    return op.attributes.granularity == SpliceGranularity::t
               ? WantedShape{given.t, shape.rows, shape.cols}
               : WantedShape{shape.t, given.rows, given.cols};
  }
  return shape;
}

/// Applies `tms`, or reports the first that does not apply.
std::optional<TileShape> shape_through(TileShape shape, const Tms& tms, const std::string& from,
                                       Findings& findings) {
  for (const Tm& tm : tms) {
    const std::optional<TileShape> next = shape_after(shape, tm);
    const bool bounded =
        next && static_cast<double>(next->t) * next->rows * next->cols <= kMaxTensorTiles;
    if (!findings.require(
            bounded, "tm-shape", "'{}' {} the {} tiles that it gets from {}", tm,
            next || tm.kind == TmKind::broadcast ? "makes too much of" : "does not fit evenly into",
            shape, from)) {
      return std::nullopt;
    }
    shape = *next;
  }
  return shape;
}

/// Each round of a splice takes one turn from every input, until all end together.
void check_splice(const Op& op, std::span<const TileShape> inputs, Findings& findings) {
  const bool by_t = op.attributes.granularity == SpliceGranularity::t;
  const Extent unit = op.blocking.grid * op.blocking.ublock;
  const std::string_view units = by_t ? "t-slices" : "ublocks on each core";
  std::int64_t each_round = 0;
  for (const SpliceStep& step : op.attributes.splice) each_round += step.length;
  const std::int64_t made = by_t ? op.blocking.t : op.blocking.mblock.area();
  if (!findings.require(made % each_round == 0, "splice-steps",
                        "it makes {} {}, which is no multiple of the {} that a round copies", made,
                        units, each_round)) {
    return;
  }
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const TileShape shape = inputs[index];
    if (!findings.require(by_t || (shape.rows % unit.rows == 0 && shape.cols % unit.cols == 0),
                          "splice-steps", "input {} is {}, which its grid and ublock do not divide",
                          index, shape)) {
      continue;
    }
    const SpliceStep& step = op.attributes.splice[index];
    const std::int64_t held = by_t ? shape.t : (shape.slice() / unit).area();
    const std::int64_t used = made / each_round * (step.index + step.stride);
    findings.require(held == used, "splice-steps",
                     "input {} has {} {}, and the splice goes through {}", index, held, units,
                     used);
  }
}

void check_flat_reader(const EpochOp& whole, Findings& findings) {
  const Op& op = *whole.op;
  const bool from_queues = std::ranges::all_of(
      whole.sources, [](const Source& source) { return source.queue != nullptr; });
  if (!findings.require(from_queues, "flat-input", "{} reads only queues", op.kind)) return;
  const Extent ublock = whole.sources.front().blocking().ublock;
  findings.require(op.kind != OpKind::tilizer || ublock == op.blocking.ublock ||
                       (ublock.rows == 1 && op.blocking.ublock.rows == 1),
                   "tilizer-blocking",
                   "its ublock {} and its queue's {} must be equal unless both are one tile high",
                   op.blocking.ublock, ublock);
}

void check_inputs(const EpochOp& whole, Findings& findings) {
  const Op& op = *whole.op;
  std::vector<TileShape> shapes;
  for (int index = 0; std::cmp_less(index, op.operands.size()); ++index) {
    const Operand& operand = op.operands[index];
    const Source& source = whole.sources[index];
    findings.require(operand.format == source.format(), "format-mismatch",
                     "in_df of input {} is {}, and {} gives {}", index, operand.format,
                     operand.name, source.format());
    const auto given =
        shape_through(source.blocking().shape(), operand.tms, operand.name, findings);
    if (!given) continue;
    shapes.push_back(*given);
    const auto [t, rows, cols] = wanted_shape(whole, index, *given);
    findings.require(given->t == t && given->rows == rows && given->cols == cols, "shape-mismatch",
                     "it takes input {} as [t {}, {}x{}] tiles, and {} gives {}{}", index, t, rows,
                     cols, operand.name, *given, operand.tms.empty() ? "" : " after the TMs");
  }
  if (op.kind == OpKind::splice && shapes.size() == op.operands.size()) {
    check_splice(op, shapes, findings);
  }
  if (op.kind == OpKind::embedding || op.kind == OpKind::tilizer)
    check_flat_reader(whole, findings);
}

void check_outputs(const EpochOp& whole, Problems& problems) {
  const Op& op = *whole.op;
  Findings findings(problems, op);
  const std::size_t readers = whole.uses.size() + whole.sinks.size();
  findings.require(readers > 0 || op.kind == OpKind::drainer, "output-unused",
                   "no op or queue takes its output");
  const bool one_queue = readers == 1 && whole.uses.empty();
  findings.require(!op.untilize_output || one_queue, "untilize-output",
                   "it untilizes, so it must feed one queue and no op; it feeds {} and {}",
                   whole.sinks.size(), whole.uses.size());
  findings.require(!op.gradient_op || (one_queue && whole.sinks.front()->kind == QueueKind::ram),
                   "gradient-output", "a gradient op feeds one ram and nothing else");
  for (const Queue* queue : whole.sinks) {
    Findings sink(problems, *queue);
    sink.require(queue->format == op.out_format, "format-mismatch", "its df is {}, and {} gives {}",
                 queue->format, op.name, op.out_format);
    sink.require(queue->tile == op.tile, "tile-size", "its tiles are {}, and {} gives {}",
                 queue->tile, op.name, op.tile);
    if (const auto given = shape_through(op.blocking.shape(), queue->input_tms, op.name, sink)) {
      sink.require(*given == queue->blocking.shape(), "shape-mismatch",
                   "an entry is {} tiles, and {} gives {}", queue->blocking.shape(), op.name,
                   *given);
    }
    sink.require(
        !op.untilize_output || (queue->blocking.grid.area() == 1 && queue->input_tms.empty()),
        "untilize-output", "{} untilizes, so this queue needs a 1x1 grid and no TMs", op.name);
    Blocking alike = op.blocking;
    alike.order = queue->blocking.order;
    sink.require(!op.gradient_op || (queue->blocking == alike && queue->input_tms.empty()),
                 "gradient-output",
                 "it needs no TMs, and the grid, t, mblock and ublock of the gradient op {}",
                 op.name);
  }
}

}  // namespace

Problems agreement_problems(const EpochOp& whole) {
  Problems problems;
  Findings findings(problems, *whole.op);
  check_inputs(whole, findings);
  check_tile_sizes(whole, findings);
  check_outputs(whole, problems);
  return problems;
}

}  // namespace tw
