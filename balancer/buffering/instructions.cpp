#include "balancer/buffering/instructions.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <utility>

#include "netlist/emit/buffer_names.h"

namespace tw {
namespace {

template <class Wanted>
std::vector<EdgeKey> edges_where(const Dataflow& dataflow, const Wanted& wanted) {
  std::vector<EdgeKey> edges;
  for (NodeId consumer = 0; std::cmp_less(consumer, dataflow.nodes.size()); ++consumer) {
    const Compute* op = dataflow.nodes[consumer].compute();
    if (op == nullptr) continue;
    for (int operand = 0; std::cmp_less(operand, op->operands.size()); ++operand) {
      const EdgeKey edge{op->operands[operand].from, consumer, operand};
      if (wanted(edge)) edges.push_back(edge);
    }
  }
  std::ranges::sort(edges);
  return edges;
}

/// The first number in `name`, which in a NOP's name is its place in its chain.
int first_number(std::string_view name) {
  constexpr int kBeyondAnyChain = 100'000;
  const auto is_digit = [](unsigned char letter) { return std::isdigit(letter) != 0; };
  int number = 0;
  for (auto digit = std::ranges::find_if(name, is_digit);
       digit != name.end() && is_digit(*digit) && number < kBeyondAnyChain; ++digit) {
    number = (number * 10) + (*digit - '0');
  }
  return number;
}

}  // namespace

void merge_buffer(EdgeBuffers& buffers, EdgeKey edge, EdgeBuffer buffer) {
  EdgeBuffer& held = buffers.try_emplace(edge, buffer).first->second;
  held = std::max(held, buffer);
}

void add_buffers_within(EpochPlan& plan, const EdgeBuffers& buffers, int microbatch) {
  if (buffers.empty()) return;
  std::set<NodeId> ops;
  for (const ScheduledOp& op : plan.ops) ops.insert(op.node);
  for (auto [edge, buffer] : buffers) {
    if (!ops.contains(edge.producer) || !ops.contains(edge.consumer)) continue;
    if (buffer.kind == BufferKind::queue) buffer.count = microbatch;
    merge_buffer(plan.buffers, edge, buffer);
  }
}

std::vector<EdgeKey> edges_through_nop(std::string_view name, const Dataflow& dataflow,
                                       const EpochPlan& plan) {
  const int place = first_number(name);
  return edges_where(dataflow, [&](EdgeKey edge) {
    const auto branch = plan.fan_out_branch.find(edge);
    return name == nop_name(dataflow, edge, place) ||
           (branch != plan.fan_out_branch.end() &&
            name == fan_out_name(dataflow, edge.producer, branch->second));
  });
}

std::vector<EdgeKey> edges_between(const EdgeEnd& from, const EdgeEnd& to,
                                   const Dataflow& dataflow) {
  const auto touches = [](const EdgeEnd& end, NodeId node, EdgeKey edge) {
    return std::ranges::binary_search(end.nodes, node) ||
           std::ranges::binary_search(end.nop_edges, edge);
  };
  return edges_where(dataflow, [&](EdgeKey edge) {
    return touches(from, edge.producer, edge) && touches(to, edge.consumer, edge);
  });
}

}  // namespace tw
