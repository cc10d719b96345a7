#include <algorithm>
#include <utility>

#include "balancer/rewrites/rewrites.h"
#include "balancer/rewrites/work.h"
#include "ir/ops/epilogue.h"
#include "ir/ops/kernel_rules.h"

namespace tw {
namespace {

bool is_fusable(const Node& node) {
  const Compute* op = node.compute();
  if (op == nullptr || op->frozen || is_integer(node.format)) return false;
  if (std::ranges::any_of(op->operands, [](const Edge& edge) { return transposes(edge.tms); }))
    return false;
  const Attributes& attributes = op->attributes;
  if (attributes.sfpu_execution_thread != SfpuThread::math ||
      attributes.stoch_rnd_mode != StochasticRounding::none)
    return false;
  return op->kind.is<chip::Fused>() || (is_sfpu(op->kind) && op->kind != OpKind::dropout) ||
         (is_binary(op->kind) && !is_quantizing(op->kind)) ||
         (op->kind == OpKind::nop && attributes.has_relu());
}

/// The same op as a fused expression, with every attribute on its step.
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

bool multiplies(const Compute& op) {
  return std::ranges::any_of(op.steps,
                             [](const Step& step) { return step.kind == OpKind::multiply; });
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

/// The expression of `consumer` with that of its producer `from` put ahead of it.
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
  if (producer.shape.cols < consumer.shape.cols && reads > 1) return std::nullopt;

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
  return agree_on_approximation(result) ? std::optional(std::move(result)) : std::nullopt;
}

/// Shared by both passes: swaps a node for a merged one if that is less work than the two were.
class Merger {
 public:
  Merger(Dataflow dataflow, const RewriteContext& context)
      : dataflow_(std::move(dataflow)),
        context_(context),
        reads_(dataflow_.nodes.size()),
        work_(dataflow_.nodes.size()) {
    const std::vector<Readers> readers = readers_of(dataflow_);
    for (std::size_t id = 0; id < readers.size(); ++id)
      reads_[id] = std::ssize(readers[id].operands) + std::ssize(readers[id].outputs);
  }

  [[nodiscard]] const Dataflow& dataflow() const { return dataflow_; }
  [[nodiscard]] Dataflow finish() && { return compacted(std::move(dataflow_)); }

  /// True when `producer` is an op that only `consumer` reads, and the user has named neither.
  [[nodiscard]] bool may_merge(NodeId producer, NodeId consumer) const {
    const Node& first = dataflow_.nodes[producer];
    const Node& second = dataflow_.nodes[consumer];
    return first.compute() != nullptr && !first.compute()->frozen &&
           !context_.kept.contains(first.name) && !context_.kept.contains(second.name) &&
           reads_[consumer] > 0 &&
           std::ranges::count(second.compute()->operands, producer, &Edge::from) ==
               reads_[producer];
  }

  bool try_merge(NodeId producer, NodeId consumer, Compute both) {
    if (std::cmp_greater(both.operands.size(), context_.target.core.dram_read_streams - 1))
      return false;
    if (std::ssize(both.steps) > context_.target.runtime->limits().fused_steps) return false;
    const std::optional<Cycles> first = work(producer);
    const std::optional<Cycles> second = work(consumer);
    Compute& op = *dataflow_.nodes[consumer].compute();
    std::swap(op, both);
    const std::optional<Cycles> together = work_of(dataflow_, consumer, context_.target);
    if (!first || !second || !together ||
        *together > *first + *second + ((*first + *second) / context_.tuning.fusion_surcharge)) {
      std::swap(op, both);
      return false;
    }
    work_[consumer] = together;
    reads_[producer] = 0;
    std::vector<std::string>& absorbed = dataflow_.nodes[consumer].absorbed;
    const Node& gone = dataflow_.nodes[producer];
    absorbed.insert(absorbed.end(), gone.absorbed.begin(), gone.absorbed.end());
    absorbed.insert(absorbed.end(), {gone.name, gone.source_name});
    return true;
  }

  /// Names `to` after the op that was last merged into it.
  void take_name(NodeId to) {
    Node& node = dataflow_.nodes[to];
    std::swap(node.absorbed.end()[-2], node.name);
    std::swap(node.absorbed.back(), node.source_name);
  }

 private:
  std::optional<Cycles> work(NodeId id) {
    if (!work_[id]) work_[id] = work_of(dataflow_, id, context_.target);
    return work_[id];
  }

  Dataflow dataflow_;
  const RewriteContext& context_;
  std::vector<std::ptrdiff_t> reads_;
  std::vector<std::optional<Cycles>> work_;
};

bool fuse_one_producer(Merger& merger, NodeId id) {
  const Dataflow& dataflow = merger.dataflow();
  const Node& node = dataflow.nodes[id];
  std::vector<NodeId> producers;
  for (const Edge& edge : node.compute()->operands) producers.push_back(edge.from);
  // The latest goes first, which leaves it next to its reader, where dest can join them.
  std::ranges::sort(producers, std::greater());
  return std::ranges::any_of(producers, [&](NodeId from) {
    if (!is_fusable(dataflow.nodes[from]) || !merger.may_merge(from, id)) return false;
    std::optional<Compute> both = merged(dataflow, node, from);
    return both && merger.try_merge(from, id, std::move(*both));
  });
}

/// `producer` with the work of its one-step reader `epilogue` done on the way out, if its kernel
/// can.
std::optional<Compute> with_epilogue(const Dataflow& dataflow, const Node& producer,
                                     const Node& epilogue) {
  Compute op = *producer.compute();
  const Compute reader = as_expression(epilogue);
  const Step& step = reader.steps.front();
  if (reader.steps.size() != 1 || !reader.operands[step.operands[0].index].tms.empty() ||
      producer.format != epilogue.format || op.once != reader.once) {
    return std::nullopt;
  }
  const StepOperand& last = step.operands.back();
  const Edge& addend = reader.operands[last.index];
  const bool is_bias = last.tile_broadcast == Axis::r && dataflow.nodes[addend.from].is_constant();
  if (!absorb_epilogue(op, step.kind, step.attributes, is_bias ? &addend : nullptr))
    return std::nullopt;
  return op;
}

}  // namespace

Dataflow with_chains_fused(Dataflow dataflow, const RewriteContext& context) {
  Merger merger(std::move(dataflow), context);
  for (auto id = static_cast<NodeId>(merger.dataflow().nodes.size()); id-- > 0;) {
    if (!is_fusable(merger.dataflow().nodes[id])) continue;
    while (fuse_one_producer(merger, id)) {
    }
  }
  return std::move(merger).finish();
}

Dataflow with_epilogues_absorbed(Dataflow dataflow, const RewriteContext& context) {
  Merger merger(std::move(dataflow), context);
  const std::vector<Node>& nodes = merger.dataflow().nodes;
  for (NodeId id = 0; std::cmp_less(id, nodes.size()); ++id) {
    if (!is_fusable(nodes[id])) continue;
    const Compute reader = as_expression(nodes[id]);
    if (!reader.steps.front().operands[0].external) continue;
    const NodeId from = reader.operands[reader.steps.front().operands[0].index].from;
    if (!merger.may_merge(from, id)) continue;
    std::optional<Compute> both = with_epilogue(merger.dataflow(), nodes[from], nodes[id]);
    if (both && merger.try_merge(from, id, std::move(*both))) merger.take_name(id);
  }
  return std::move(merger).finish();
}

}  // namespace tw
