#include "ir/dataflow.h"

#include <fmt/core.h>

#include <utility>

#include "support/error.h"

namespace tw {

std::vector<Readers> readers_of(const Dataflow& dataflow) {
  std::vector<Readers> readers(dataflow.nodes.size());
  for (NodeId id = 0; std::cmp_less(id, dataflow.nodes.size()); ++id) {
    const Compute* op = dataflow.nodes[id].compute();
    if (op == nullptr) continue;
    for (int operand = 0; std::cmp_less(operand, op->operands.size()); ++operand) {
      readers[op->operands[operand].from].operands.push_back({id, operand});
    }
  }
  for (int index = 0; std::cmp_less(index, dataflow.outputs.size()); ++index) {
    readers[dataflow.outputs[index].from].outputs.push_back(index);
  }
  return readers;
}

TileShape operand_shape(const Dataflow& dataflow, const Compute& op, int operand) {
  const Edge& edge = op.operands[operand];
  const Node& producer = dataflow.nodes[edge.from];
  const std::optional<TileShape> shape = shape_after(producer.shape, edge.tms);
  if (!shape) {
    fail_internally(fmt::format("{} does not apply to {}", to_string(edge.tms), producer.name));
  }
  return *shape;
}

Dataflow compacted(Dataflow dataflow) {
  constexpr NodeId kUnseen = -1;
  constexpr NodeId kOpen = -2;
  const auto count = static_cast<NodeId>(dataflow.nodes.size());

  std::vector<bool> live(count);
  std::vector<NodeId> stack;
  for (const Output& output : dataflow.outputs) stack.push_back(output.from);
  for (NodeId id = 0; id < count; ++id) {
    // The host keeps filling an input, and every queue that it filled before, used or not.
    const HostTensor* host = dataflow.nodes[id].host();
    if (host != nullptr && (!host->constant || host->original)) stack.push_back(id);
  }
  while (!stack.empty()) {
    const NodeId id = stack.back();
    stack.pop_back();
    if (live[id]) continue;
    live[id] = true;
    if (const Compute* op = dataflow.nodes[id].compute()) {
      for (const Edge& edge : op->operands) stack.push_back(edge.from);
    }
  }

  // Depth first from each node in turn: the order stays, and an appended node lands just before
  // its first reader.
  std::vector<NodeId> renamed(count, kUnseen);
  std::vector<Node> sorted;
  for (NodeId root = 0; root < count; ++root) {
    if (live[root]) stack.push_back(root);
    while (!stack.empty()) {
      const NodeId id = stack.back();
      if (renamed[id] >= 0) {
        stack.pop_back();
        continue;
      }
      Compute* op = dataflow.nodes[id].compute();
      if (renamed[id] == kUnseen && op != nullptr) {
        renamed[id] = kOpen;
        for (auto edge = op->operands.rbegin(); edge != op->operands.rend(); ++edge) {
          ensure(renamed[edge->from] != kOpen, "the dataflow has a cycle");
          stack.push_back(edge->from);
        }
        continue;
      }
      if (op != nullptr) {
        for (Edge& edge : op->operands) edge.from = renamed[edge.from];
      }
      renamed[id] = static_cast<NodeId>(sorted.size());
      sorted.push_back(std::move(dataflow.nodes[id]));
    }
  }
  dataflow.nodes = std::move(sorted);
  for (Output& output : dataflow.outputs) output.from = renamed[output.from];
  return dataflow;
}

}  // namespace tw
