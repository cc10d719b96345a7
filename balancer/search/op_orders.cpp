#include "balancer/search/op_orders.h"

#include <algorithm>
#include <utility>

namespace tw {
namespace {

/// Emits ops depth first, so that each comes right before its first reader.
class DepthFirst {
 public:
  /// Of two producers, the one with the higher `priority` is emitted first.
  DepthFirst(const MappingProblem& problem, std::vector<int> priority)
      : problem_(problem), priority_(std::move(priority)), seen_(priority_.size()) {}

  OpOrder from(const OpOrder& roots) {
    std::vector<std::pair<NodeId, bool>> stack;
    for (const NodeId root : roots) {
      stack.emplace_back(root, false);
      while (!stack.empty()) {
        const auto [id, expanded] = stack.back();
        stack.pop_back();
        if (expanded) order_.push_back(id);
        if (seen_[id]) continue;
        seen_[id] = true;
        stack.emplace_back(id, true);
        for (const NodeId producer : producers_of(id)) stack.emplace_back(producer, false);
      }
    }
    std::ranges::stable_partition(order_, [this](NodeId id) { return problem_.op(id).once; });
    return std::move(order_);
  }

 private:
  [[nodiscard]] std::vector<NodeId> producers_of(NodeId id) const {
    std::vector<NodeId> producers;
    for (const Edge& edge : problem_.op(id).operands) {
      if (problem_.dataflow.nodes[edge.from].compute() != nullptr) producers.push_back(edge.from);
    }
    std::ranges::sort(producers, {}, [this](NodeId producer) {
      return std::pair(priority_[producer], -producer);
    });
    return producers;
  }

  const MappingProblem& problem_;
  std::vector<int> priority_;
  std::vector<bool> seen_;
  OpOrder order_;
};

bool is_relay(const MappingProblem& problem, NodeId id) {
  return problem.op(id).relay_streams.has_value();
}

}  // namespace

std::vector<OpOrder> op_orders(const MappingProblem& problem) {
  const std::vector<Node>& nodes = problem.dataflow.nodes;
  OpOrder ops;
  std::vector<int> depth(nodes.size());
  for (NodeId id = 0; std::cmp_less(id, nodes.size()); ++id) {
    if (nodes[id].compute() == nullptr) continue;
    ops.push_back(id);
    if (nodes[id].is_constant()) continue;
    for (const Edge& edge : problem.op(id).operands)
      depth[id] = std::max(depth[id], depth[edge.from] + 1);
  }
  if (std::ranges::any_of(ops, [&](NodeId id) { return is_relay(problem, id); })) return {ops};
  // A side branch, such as a mask's, may lie far from its reader; it is better pulled along by it.
  const auto leads = [&](NodeId id) {
    return !problem.readers[id].outputs.empty() ||
           std::ranges::any_of(problem.readers[id].operands, [&](Readers::Operand use) {
             return depth[use.consumer] <= 2 * depth[id] + 8 && !nodes[id].is_constant();
           });
  };
  OpOrder as_written;
  std::ranges::copy_if(ops, std::back_inserter(as_written), leads);
  OpOrder by_level = as_written;
  std::ranges::stable_sort(by_level, {}, [&depth](NodeId id) { return depth[id]; });
  OpOrder outputs;
  for (const Output& output : problem.dataflow.outputs) outputs.push_back(output.from);

  std::vector<OpOrder> orders;
  for (const OpOrder* roots : {&as_written, &outputs, &by_level}) {
    OpOrder order = DepthFirst(problem, depth).from(*roots);
    if (std::ranges::find(orders, order) == orders.end()) orders.push_back(std::move(order));
  }
  return orders;
}

bool starts_epoch(const MappingProblem& problem, const OpOrder& order, int position) {
  return position == 0 || problem.pins.epoch_breaks.contains(order[position]) ||
         problem.op(order[position]).once != problem.op(order[position - 1]).once ||
         (is_relay(problem, order[position - 1]) && !is_relay(problem, order[position]));
}

}  // namespace tw
