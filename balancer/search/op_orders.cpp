#include "balancer/search/op_orders.h"

#include <algorithm>
#include <utility>

#include "support/graphs.h"

namespace tw {
namespace {

/// For each node, the ops that it reads, the deepest first.
Arcs producers_by_depth(const MappingProblem& problem, const OpOrder& ops,
                        std::span<const int> depth) {
  Arcs producers(depth.size());
  for (const NodeId id : ops) {
    for (const Edge& edge : problem.op(id).operands) {
      if (problem.dataflow.nodes[edge.from].compute() != nullptr)
        producers[id].push_back(edge.from);
    }
    std::ranges::sort(producers[id], {},
                      [&](NodeId from) { return std::pair(-depth[from], from); });
  }
  return producers;
}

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

  const Arcs producers = producers_by_depth(problem, ops, depth);
  std::vector<OpOrder> orders;
  for (const OpOrder* roots : {&as_written, &outputs, &by_level}) {
    // Depth first, so that each op comes right before its first reader.
    OpOrder order = finish_order(producers, *roots);
    std::ranges::stable_sort(order, {}, [&](NodeId id) { return problem.rounds[id]; });
    std::ranges::stable_partition(order, [&](NodeId id) { return problem.op(id).once; });
    if (std::ranges::find(orders, order) == orders.end()) orders.push_back(std::move(order));
  }
  return orders;
}

bool starts_epoch(const MappingProblem& problem, const OpOrder& order, int position) {
  return position == 0 || problem.pins.epoch_breaks.contains(order[position]) ||
         problem.rounds[order[position]] != problem.rounds[order[position - 1]] ||
         problem.op(order[position]).once != problem.op(order[position - 1]).once ||
         (is_relay(problem, order[position - 1]) && !is_relay(problem, order[position]));
}

}  // namespace tw
