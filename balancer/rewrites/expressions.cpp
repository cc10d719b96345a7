#include "balancer/rewrites/expressions.h"

#include <algorithm>
#include <map>
#include <utility>

#include "ir/ops/kernel_rules.h"

namespace tw {
namespace {

bool has_plain_operands(const Node& node) {
  const Compute* op = node.compute();
  return op != nullptr && !op->frozen && !is_integer(node.format) &&
         std::ranges::none_of(op->operands,
                              [](const Edge& edge) { return transposes(edge.tms); }) &&
         op->attributes.sfpu_execution_thread == SfpuThread::math &&
         op->attributes.stoch_rnd_mode == StochasticRounding::none;
}

bool multiplies(const Compute& op) {
  return std::ranges::any_of(op.steps, [](const Step& step) {
    return step.kind == OpKind::multiply || step.kind == OpKind::matmul;
  });
}

/// A fused op has one approximation mode for all of its steps.
bool agree_on_approximation(const Compute& op) {
  const auto any_step = [&op](bool approximate) {
    return std::ranges::any_of(op.steps, [=](const Step& step) {
      return is_sfpu(step.kind) && step.attributes.approximate_mode == approximate;
    });
  };
  return !any_step(true) || !any_step(false);
}

/// Repoints the reads of `from` in `step` at the step `result`. Only operand 1 can repeat a narrow
/// one.
bool read_from_step(Step& step, const Compute& consumer, NodeId from, int result) {
  for (std::size_t position = 0; position < step.operands.size(); ++position) {
    StepOperand& read = step.operands[position];
    if (!read.external || consumer.operands[read.index].from != from) continue;
    const Tms& tms = consumer.operands[read.index].tms;
    read.external = false;
    read.index = result;
    if (tms.empty()) continue;
    if (tms != Tms{Tm::broadcast(Axis::c, step.size.cols)} || step.kind.type() < OpKind::add ||
        step.kind.type() > OpKind::multiply)
      return false;
    if (position == 1) continue;
    const StepOperand& other = step.operands[1];
    if (step.kind == OpKind::subtract || other.tile_broadcast || !other.external ||
        consumer.operands[other.index].from == from)
      return false;
    std::swap(step.operands[0], step.operands[1]);
    return true;
  }
  return true;
}

/// Orders the steps of an expression with sweeps as a core can run them: for each sweep and then
/// for the result, the narrow steps that it needs, and all its wide ones afresh.
class Scheduler {
 public:
  explicit Scheduler(const Compute& op) : op_(op), result_(op) {
    result_.steps.clear();
    result_.operands.clear();
  }

  std::optional<Compute> schedule() && {
    const int last = static_cast<int>(op_.steps.size()) - 1;
    for (int index = 0; index <= last; ++index) {
      if (!op_.steps[index].sweeps() && index < last) continue;
      const int narrow_reads = add_narrow_sources(index);
      // The backend frees a narrow result at the end of a row or of a sum, but not of a reduce.
      if (op_.steps[index].kind == OpKind::reduce && narrow_reads > 0) return std::nullopt;
      add(index);
      std::erase_if(added_, [&](const auto& entry) { return !is_narrow(entry.first); });
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is_narrow(int index) const { return op_.steps[index].size.cols == 1; }

  /// Returns how often step `index`, and the wide steps before it, read one.
  int add_narrow_sources(int index) {
    int reads = 0;
    for (const StepOperand& read : op_.steps[index].operands) {
      if (read.external) continue;
      if (is_narrow(read.index)) add(read.index);
      reads += is_narrow(read.index) ? 1 : add_narrow_sources(read.index);
    }
    return reads;
  }

  int add(int index) {
    if (const auto known = added_.find(index); known != added_.end()) return known->second;
    Step step = op_.steps[index];
    for (StepOperand& read : step.operands) {
      if (!read.external) read.index = add(read.index);
    }
    for (StepOperand& read : step.operands) {
      if (!read.external) continue;
      result_.operands.push_back(op_.operands[read.index]);
      read.index = static_cast<int>(result_.operands.size()) - 1;
    }
    result_.steps.push_back(std::move(step));
    return added_[index] = static_cast<int>(result_.steps.size()) - 1;
  }

  const Compute& op_;
  Compute result_;
  std::map<int, int> added_;  // Where each step of `op_` last went.
};

}  // namespace

bool is_fusable(const Node& node) {
  if (!has_plain_operands(node)) return false;
  const Compute* op = node.compute();
  return op->kind.is<chip::Fused>() || (is_sfpu(op->kind) && op->kind != OpKind::dropout) ||
         (is_binary(op->kind) && !is_quantizing(op->kind)) ||
         (op->kind == OpKind::nop && op->attributes.has_relu());
}

bool is_fusable_sweep(const Dataflow& dataflow, const Node& node) {
  if (!has_plain_operands(node) || node.shape.cols > 1) return false;
  const Compute& op = *node.compute();
  const bool sums =
      op.kind == ChipOp(chip::Matmul{}) && dataflow.nodes[op.operands[1].from].is_constant();
  return (sums || op.kind == ChipOp(chip::Reduce{Axis::c})) && !op.attributes.has_relu() &&
         operand_shape(dataflow, op, 0).cols > 1;
}

Compute as_expression(const Node& node) {
  Compute op = *node.compute();
  if (!op.kind.is<chip::Fused>()) {
    Step& step = op.steps.emplace_back(Step{.name = node.name,
                                            .kind = op.kind,
                                            .attributes = op.attributes,
                                            .size = node.shape.slice()});
    for (int index = 0; std::cmp_less(index, op.operands.size()); ++index)
      step.operands.push_back({.index = index});
  } else if (op.attributes.has_relu()) {
    op.steps.back().attributes.relu_mode = op.attributes.relu_mode;
    op.steps.back().attributes.relu_threshold = op.attributes.relu_threshold;
  }
  for (Step& step : op.steps) step.attributes.approximate_mode |= op.attributes.approximate_mode;
  op.kind = OpKind::fused_op;
  op.attributes = {};
  return op;
}

std::optional<Compute> merged(const Dataflow& dataflow, const Node& consumer, NodeId from) {
  const Node& producer = dataflow.nodes[from];
  const Compute second = as_expression(consumer);
  Compute result = as_expression(producer);
  if (result.once != second.once || result.acc_format != second.acc_format ||
      result.intermed_format != second.intermed_format ||
      element_bits(second.intermed_format) < element_bits(producer.format) ||
      (multiplies(result) && multiplies(second) && result.fidelity != second.fidelity)) {
    return std::nullopt;
  }
  if (multiplies(second)) result.fidelity = second.fidelity;
  // A narrow intermediate is freed by its one reader.
  const auto reads = std::ranges::count(second.operands, from, &Edge::from);
  const bool sweeps = result.has_sweeps() || second.has_sweeps();
  if (!sweeps && producer.shape.cols < consumer.shape.cols && reads > 1) return std::nullopt;

  const int offset = static_cast<int>(result.steps.size());
  for (Step step : second.steps) {
    for (StepOperand& read : step.operands) read.index += read.external ? 0 : offset;
    if (!read_from_step(step, second, from, offset - 1)) return std::nullopt;
    for (StepOperand& read : step.operands) {
      if (!read.external) continue;
      result.operands.push_back(second.operands[read.index]);
      read.index = static_cast<int>(result.operands.size()) - 1;
    }
    result.steps.push_back(std::move(step));
  }
  if (!agree_on_approximation(result)) return std::nullopt;
  return sweeps ? Scheduler(result).schedule() : std::move(result);
}

}  // namespace tw
