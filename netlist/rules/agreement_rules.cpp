#include "netlist/rules/agreement_rules.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "ir/limits.h"
#include "netlist/routing/operand_scan.h"
#include "ir/findings.h"
#include "netlist/rules/tile_rules.h"

namespace tw {
namespace {

/// What `whole` takes as operand `index`. A side that it leaves free is taken from `given`.
TileShape wanted_shape(const EpochOp& whole, int index, TileShape given) {
  const Op& op = *whole.op;
  if (op.kind == OpKind::embedding && index == 0) {
    return {given.t, given.rows, op.blocking.shape().cols};
  }
  if (op.kind != OpKind::splice) return operand_scan(whole, index).blocking.shape();
  const TileShape made = op.blocking.shape();
  return op.attributes.granularity == SpliceGranularity::t
             ? TileShape{given.t, made.rows, made.cols}
             : TileShape{made.t, given.rows, given.cols};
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
    const TileShape wanted = wanted_shape(whole, index, *given);
    findings.require(*given == wanted, "shape-mismatch",
                     "it takes input {} as {} tiles, and {} gives {}{}", index, wanted,
                     operand.name, *given, operand.tms.empty() ? "" : " after the TMs");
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
