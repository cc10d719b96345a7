#include "netlist/rules/agreement_rules.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "ir/findings.h"
#include "ir/limits.h"
#include "ir/ops/model.h"
#include "netlist/rules/tile_rules.h"

namespace tw {
namespace {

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
    const TileShape wanted = op.kind->wanted(whole, index, *given);
    findings.require(*given == wanted, "shape-mismatch",
                     "it takes input {} as {} tiles, and {} gives {}{}", index, wanted,
                     operand.name, *given, operand.tms.empty() ? "" : " after the TMs");
  }
  if (shapes.size() == op.operands.size()) op.kind->check_sources(whole, shapes, findings);
}

void check_outputs(const EpochOp& whole, Problems& problems) {
  const Op& op = *whole.op;
  Findings findings(problems, op);
  const std::size_t readers = whole.uses.size() + whole.sinks.size();
  findings.require(readers > 0 || !op.kind.traits().has_output, "output-unused",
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
