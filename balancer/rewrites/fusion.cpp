#include <algorithm>
#include <utility>

#include "balancer/rewrites/expressions.h"
#include "balancer/rewrites/rewrites.h"
#include "balancer/rewrites/work.h"
#include "ir/ops/epilogue.h"
#include "ir/ops/kernel_rules.h"

namespace tw {
namespace {

/// Shared by the passes: swaps a node for a merged one where that pays.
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

  /// True when `producer` is an op that only `consumer` reads, and the user's overrides let them be
  /// one.
  [[nodiscard]] bool may_merge(NodeId producer, NodeId consumer) const {
    const Node& first = dataflow_.nodes[producer];
    const Node& second = dataflow_.nodes[consumer];
    return first.compute() != nullptr && !first.compute()->frozen &&
           !context_.kept.contains(first.name) && !context_.kept.contains(second.name) &&
           (!context_.pinned.contains(first.name) ||
            (!context_.pinned.contains(second.name) && first.shape == second.shape)) &&
           reads_[consumer] > 0 &&
           std::ranges::count(second.compute()->operands, producer, &Edge::from) ==
               reads_[producer];
  }

  /// The result has the reader's name, unless the producer is pinned or only gains an epilogue.
  bool try_merge(NodeId producer, NodeId consumer, Compute both, bool is_epilogue = false) {
    if (!is_allowed(producer, consumer, both)) return false;
    const std::optional<Cycles> first = work(producer);
    const std::optional<Cycles> second = work(consumer);
    Compute& op = *dataflow_.nodes[consumer].compute();
    std::swap(op, both);
    const std::optional<Cycles> together = work_of(dataflow_, consumer, context_.target);
    if (!first || !second || !together ||
        !pays(consumer, (*first + *second).real(), together->real())) {
      std::swap(op, both);
      return false;
    }
    work_[consumer] = together;
    // What several sweeps need is read once for each.
    for (const Edge& edge : op.operands) ++reads_[edge.from];
    for (const Edge& edge : both.operands) --reads_[edge.from];
    for (const Edge& edge : dataflow_.nodes[producer].compute()->operands) --reads_[edge.from];
    std::vector<std::string>& absorbed = dataflow_.nodes[consumer].absorbed;
    const Node& gone = dataflow_.nodes[producer];
    absorbed.insert(absorbed.end(), gone.absorbed.begin(), gone.absorbed.end());
    absorbed.insert(absorbed.end(), {gone.name, gone.source_name});
    if (is_epilogue || context_.pinned.contains(gone.name)) take_name(consumer);
    return true;
  }

 private:
  [[nodiscard]] bool is_allowed(NodeId producer, NodeId consumer, const Compute& both) const {
    const Platform& target = context_.target;
    // A core reads only so many queues at once. Constants of one tile stay in L1.
    const auto streams = std::ranges::count_if(both.operands, [&](const Edge& edge) {
      const Node& source = dataflow_.nodes[edge.from];
      return !both.has_sweeps() || !source.is_constant() || source.shape.tiles() > 1;
    });
    if (streams >= target.core.dram_read_streams ||
        std::ssize(both.steps) > target.runtime->limits().fused_steps)
      return false;
    const auto cuts_rows = [&](NodeId id) {
      const auto pins = context_.pinned.find(dataflow_.nodes[id].name);
      if (pins == context_.pinned.end()) return false;
      const Streaming streaming = pins->second.streaming.value_or(Streaming{});
      return pins->second.grid.value_or(Extent{}).cols > 1 || pins->second.u_kt ||
             (streaming.axis == Axis::c && streaming.factor > 1);
    };
    return !both.has_sweeps() || (!cuts_rows(producer) && !cuts_rows(consumer));
  }

  /// Merging saves a rounding up to whole cores, which is half a core's period on average. With
  /// sweeps only rows of cores can share the work, and those must keep to the period.
  [[nodiscard]] bool pays(NodeId id, double apart, double together) const {
    const Node& node = dataflow_.nodes[id];
    const double period = context_.period_of(node);
    if (!node.compute()->has_sweeps())
      return together <= apart + (apart / context_.tuning.fusion_surcharge);
    return together <= apart + (period / 2) &&
           together <= period * most_cores(node, context_.target);
  }

  /// Names `to` after the op that was last merged into it.
  void take_name(NodeId to) {
    Node& node = dataflow_.nodes[to];
    std::swap(node.absorbed.end()[-2], node.name);
    std::swap(node.absorbed.back(), node.source_name);
  }

  std::optional<Cycles> work(NodeId id) {
    if (!work_[id]) work_[id] = work_of(dataflow_, id, context_.target);
    return work_[id];
  }

  Dataflow dataflow_;
  const RewriteContext& context_;
  std::vector<std::ptrdiff_t> reads_;
  std::vector<std::optional<Cycles>> work_;
};

template <class Wanted>
bool fuse_one_producer(Merger& merger, NodeId id, const Wanted& wanted) {
  const Dataflow& dataflow = merger.dataflow();
  const Node& node = dataflow.nodes[id];
  std::vector<NodeId> producers;
  for (const Edge& edge : node.compute()->operands) producers.push_back(edge.from);
  // The latest goes first, which leaves it next to its reader, where dest can join them.
  std::ranges::sort(producers, std::greater());
  return std::ranges::any_of(producers, [&](NodeId from) {
    if (!wanted(dataflow.nodes[from]) || !merger.may_merge(from, id)) return false;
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
  const bool is_bias = last.tile_broadcast == Axis::r && last.index != step.operands[0].index &&
                       &dataflow.nodes[addend.from] != &producer &&
                       (dataflow.nodes[addend.from].is_constant() || epilogue.shape.rows == 1);
  if (!absorb_epilogue(op, step.kind, step.attributes, is_bias ? &addend : nullptr))
    return std::nullopt;
  return op;
}

}  // namespace

Dataflow with_sweeps_fused(Dataflow dataflow, const RewriteContext& context) {
  if (context.periods.empty() || !context.target.runtime->limits().fused_sweeps) return dataflow;
  Merger merger(std::move(dataflow), context);
  const std::vector<Node>& nodes = merger.dataflow().nodes;
  const auto is_narrow_sweep = [&](const Node& node) {
    return is_fusable_sweep(merger.dataflow(), node) ||
           (is_fusable(node) && node.shape.cols == 1 && node.compute()->has_sweeps());
  };
  for (NodeId id = 0; std::cmp_less(id, nodes.size()); ++id) {
    while (is_fusable(nodes[id]) && fuse_one_producer(merger, id, is_narrow_sweep)) {
    }
  }
  return std::move(merger).finish();
}

Dataflow with_chains_fused(Dataflow dataflow, const RewriteContext& context) {
  Merger merger(std::move(dataflow), context);
  const std::vector<Node>& nodes = merger.dataflow().nodes;
  for (auto id = static_cast<NodeId>(nodes.size()); id-- > 0;) {
    while (is_fusable(nodes[id]) && fuse_one_producer(merger, id, is_fusable)) {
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
    if (both) merger.try_merge(from, id, std::move(*both), true);
  }
  return std::move(merger).finish();
}

}  // namespace tw
