#include "ir/dataflow.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "support/error.h"
#include "support/graphs.h"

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

OperandRole role_of(const Compute& op, int operand) {
  OperandRole role = op.kind.role(op.netlist_operand(operand));
  const auto step =
      std::ranges::find_if(op.steps, [&](const Step& each) { return each.reads_operand(operand); });
  if (step == op.steps.end()) return role;
  if (step->sweeps()) {
    const StepOperand& first = step->operands.front();
    role = step->kind.role(first.external && first.index == operand ? 0 : 1);
  } else {
    role.narrow = is_narrow(*step, op.steps);
  }
  role.swept = std::any_of(step, op.steps.end(), std::mem_fn(&Step::sweeps));
  return role;
}

int inner_tiles(const Dataflow& dataflow, const Compute& op) {
  for (auto operand = static_cast<int>(op.operands.size()); operand-- > 0;) {
    if (const auto inner = role_of(op, operand).inner)
      return operand_shape(dataflow, op, operand).along(*inner);
  }
  return 1;
}

bool can_stream(const Compute& op, Axis axis) {
  const OpTraits traits = op.kind.traits();
  return !op.frozen && traits.whole_along != axis && !(axis == Axis::c && op.has_sweeps()) &&
         (axis == Axis::r ? traits.streams_rows : traits.streams_cols);
}

Dataflow compacted(Dataflow dataflow) {
  Arcs producers(dataflow.nodes.size());
  std::vector<NodeId> needed;
  for (const Output& output : dataflow.outputs) needed.push_back(output.from);
  for (NodeId id = 0; std::cmp_less(id, producers.size()); ++id) {
    const HostTensor* host = dataflow.nodes[id].host();
    if (host == nullptr) {
      for (const Edge& edge : dataflow.nodes[id].compute()->operands)
        producers[id].push_back(edge.from);
    } else if (!host->constant || host->original) {
      // The host keeps filling an input, and every queue that it filled before, used or not.
      needed.push_back(id);
    }
  }
  needed = finish_order(producers, needed);
  // From each node in turn: the order stays, and an appended node lands just before its first
  // reader.
  std::ranges::sort(needed);
  std::vector<NodeId> renamed(producers.size());
  std::vector<Node> sorted;
  for (const NodeId id : finish_order(producers, needed)) {
    renamed[id] = static_cast<NodeId>(sorted.size());
    if (Compute* op = sorted.emplace_back(std::move(dataflow.nodes[id])).compute()) {
      for (Edge& edge : op->operands) edge.from = renamed[edge.from];
    }
  }
  dataflow.nodes = std::move(sorted);
  for (Output& output : dataflow.outputs) output.from = renamed[output.from];
  return dataflow;
}

}  // namespace tw
