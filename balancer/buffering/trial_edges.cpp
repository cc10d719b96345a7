#include "balancer/buffering/trial_edges.h"

#include <algorithm>

namespace tw {

std::optional<EdgeKey> original_edge(const Trial& trial, const Dataflow& dataflow, Use reader) {
  const Provenance& origin = trial.built->provenance[reader.op_index];
  if (origin.buffers) return origin.place ? origin.buffers : std::nullopt;
  const Compute& op = *dataflow.nodes[origin.node].compute();
  const int operand = op.sparse() ? 0 : reader.operand;
  return EdgeKey{op.operands[operand].from, origin.node, operand};
}

const OpConfig& config_of(const EpochPlan& plan, NodeId node) {
  return std::ranges::find(plan.ops, node, &ScheduledOp::node)->config;
}

OpConfig& config_of(EpochPlan& plan, NodeId node) {
  return std::ranges::find(plan.ops, node, &ScheduledOp::node)->config;
}

}  // namespace tw
