#include "balancer/buffering/trial_edges.h"

#include <algorithm>

namespace tw {

std::optional<EdgeKey> original_edge(const Trial& trial, const Dataflow& dataflow, Use reader) {
  const Provenance& origin = trial.emitted->provenance[reader.op_index];
  if (origin.buffers) {
    const int source = trial.epoch.ops[reader.op_index].sources.front().op_index;
    const bool shared =
        trial.plan.fan_out_branch.contains(*origin.buffers) && !is_inserted(trial, source);
    return shared ? std::nullopt : origin.buffers;
  }
  const Compute& op = *dataflow.nodes[origin.node].compute();
  const int operand = op.sparse ? 0 : reader.operand;
  return EdgeKey{op.operands[operand].from, origin.node, operand};
}

const OpConfig& config_of(const EpochPlan& plan, NodeId node) {
  return std::ranges::find(plan.ops, node, &ScheduledOp::node)->config;
}

OpConfig& config_of(EpochPlan& plan, NodeId node) {
  return std::ranges::find(plan.ops, node, &ScheduledOp::node)->config;
}

}  // namespace tw
