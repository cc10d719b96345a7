#include <fmt/core.h>

#include <map>
#include <utility>

#include "analysis/executor/ops/ops.h"

namespace tw::executor {
namespace {

/// Inside a fused op each core repeats its own block, where an edge repeats the whole tensor.
Value broadcast_in_cores(const OpCall& step, const Value& value, const Tm& tm) {
  const Extent grid = step.blocking.grid;
  const TileShape shape = *shape_after(value.shape(), tm);
  const Extent from = value.shape().slice() / grid;
  if (from * grid != value.shape().slice()) return value.after({&tm, 1}, step.workers);
  const Extent to = shape.slice() / grid;
  return Value::select(shape, {&value, 1}, [&](TileIndex at) -> const Tile& {
    return value[{at.t % value.shape().t, (at.row / to.rows * from.rows) + (at.row % from.rows),
                  (at.col / to.cols * from.cols) + (at.col % from.cols)}];
  });
}

/// Runs the steps in order, each over whole tensors.
class FusedRun {
 public:
  explicit FusedRun(const OpCall& call) : call_(call) {
    for (int input = 0; input < std::ssize(call.operands); ++input) {
      registers_[{Register::Kind::input, input}] = call.operands[input];
    }
  }

  void run(const SubOp& sub) {
    OpCall step = call_of(sub);
    if (step.shape().tiles() > kMaxValueTiles) {
      step.refuse(fmt::format("it makes {} tiles; `run` takes up to {}", tiles_text(step.shape()),
                              kMaxValueTiles));
    }
    for (const SubOperand& operand : sub.operands) step.operands.push_back(read(step, operand));
    // The kernel takes the accumulator as the value to dequantise, on whichever side it stands.
    if (sub.kind == OpKind::dequantization && sub.operands.size() == 2 &&
        sub.operands[1].source.kind == Register::Kind::dest) {
      std::swap(step.operands[0], step.operands[1]);
    }
    registers_[{sub.output.kind, sub.output.index}] = compute(step);
  }

  [[nodiscard]] Value output() const {
    const auto found = registers_.find({Register::Kind::output, 0});
    if (found == registers_.end() || found->second.shape() != call_.shape()) {
      call_.refuse(fmt::format("no step writes its {} output tiles", tiles_text(call_.shape())));
    }
    return found->second;
  }

 private:
  [[nodiscard]] OpCall call_of(const SubOp& sub) const {
    OpCall step{
        .op = call_.op,
        .step = sub.name,
        .kind = sub.kind,
        .attributes = sub.attributes,
        .blocking = call_.blocking,
        .in_place = !sub.operands.empty() && sub.operands[0].source == sub.output,
        .from_dest = !sub.operands.empty() && sub.operands[0].source.kind == Register::Kind::dest,
        .exact = call_.exact,
        .path = call_.path,
        .workers = call_.workers};
    step.blocking.mblock = sub.mblock;
    step.blocking.ublock = sub.ublock;
    step.attributes.approximate_mode = call_.attributes.approximate_mode;
    if (sub.output.kind == Register::Kind::intermed)
      step.packed = call_.path ? call_.path->intermed_format() : call_.op->intermed_format;
    if (sub.output.kind != Register::Kind::output) return step;
    step.packed = call_.packed;
    step.tile = call_.tile;
    step.sum = call_.sum;
    if (call_.attributes.has_relu()) {
      step.attributes.copy_relu(call_.attributes);
    }
    return step;
  }

  [[nodiscard]] Value read(const OpCall& step, const SubOperand& operand) const {
    const auto found = registers_.find({operand.source.kind, operand.source.index});
    if (found == registers_.end()) {
      step.refuse(fmt::format("nothing has written its input {}", step.operands.size()));
    }
    Value value = found->second;
    if (const auto fault = fault_in(operand.tms, value.shape())) step.refuse(*fault);
    for (const Tm& tm : operand.tms) {
      value = tm.kind == TmKind::broadcast ? broadcast_in_cores(step, value, tm)
                                           : value.after({&tm, 1}, step.workers);
    }
    return value;
  }

  const OpCall& call_;
  std::map<std::pair<Register::Kind, int>, Value> registers_;
};

}  // namespace

Value compute_fused(const OpCall& call, const FusedOp& definition) {
  FusedRun run(call);
  for (const std::vector<SubOp>& schedule : definition.schedules) {
    for (const SubOp& sub : schedule) run.run(sub);
  }
  return run.output();
}

}  // namespace tw::executor
