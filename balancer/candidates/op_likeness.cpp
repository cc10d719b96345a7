#include "balancer/candidates/op_likeness.h"

#include "balancer/candidates/blocks.h"

namespace tw {
namespace {

OpLikeness::Value value_of(const MappingProblem& problem, NodeId id) {
  const Node& node = problem.dataflow.nodes[id];
  const HostTensor* host = node.host();
  if (host == nullptr) return {node.shape, node.format, node.is_constant()};
  return {node.shape,
          node.format,
          host->constant,
          {{host->memory, host->layout}},
          host->constant && problem.readers[id].operands.size() > 1,
          host->shared && host->original ? std::optional(host->original->blocking) : std::nullopt};
}

}  // namespace

OpLikeness::OpLikeness(const MappingProblem& problem, NodeId id)
    : result(value_of(problem, id)), op(problem.op(id)) {
  if (op.frozen || problem.pins.ops.contains(id)) only = id;
  for (Step& step : op.steps) step.name.clear();
  for (Edge& edge : op.operands) {
    operands.push_back(value_of(problem, edge.from));
    // A constant that it reads twice cannot stay in L1.
    const auto reads = std::ranges::count(problem.op(id).operands, edge.from, &Edge::from);
    edge.from = operands.back().constant && reads > 1 ? 1 : 0;
  }
  for (const auto& [consumer, operand] : problem.readers[id].operands) {
    const Tms& tms = problem.op(consumer).operands[operand].tms;
    if (op.sparse() != nullptr || contains(tms, TmKind::unpad) || is_repeated(tms))
      readers.emplace_back(tms, value_of(problem, consumer));
  }
  for (const int index : problem.readers[id].outputs) {
    const Output& output = problem.dataflow.outputs[index];
    outputs.emplace_back(output.untilize, output.memory, output.original || output.state);
  }
}

}  // namespace tw
