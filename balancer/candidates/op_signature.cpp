#include "balancer/candidates/op_signature.h"

#include <bit>

#include "balancer/candidates/blocks.h"
#include "support/hash.h"

namespace tw {
namespace {

void add(Hasher& hasher, const Tms& tms) {
  hasher.add(tms.size());
  for (const Tm& tm : tms)
    hasher.add(tm.kind, tm.axis, tm.factor, tm.tiles.rows, tm.tiles.cols,
               std::bit_cast<std::uint32_t>(tm.value));
}

void add(Hasher& hasher, const Attributes& a) {
  hasher.add(a.relu_mode, a.stoch_rnd_mode, a.approximate_mode, a.vector, a.sfpu_execution_thread,
             a.exp, a.z, a.bias, a.accumulate, a.sfpu_op.value_or(OpKind::nop), a.dim, a.type);
}

void add_tensor(Hasher& hasher, const Node& node) {
  hasher.add(node.shape.t, node.shape.rows, node.shape.cols, node.format, node.is_constant(),
             node.host() != nullptr);
  if (const HostTensor* host = node.host()) hasher.add(host->memory, host->layout);
}

void add_computation(Hasher& hasher, const Compute& op) {
  hasher.add(op.kind, op.intermed_format, op.acc_format, op.fidelity, op.splice_axis,
             op.sparse_format);
  if (op.relay_streams) hasher.add(*op.relay_streams);
  add(hasher, op.attributes);
  for (const Step& step : op.steps) {
    hasher.add(step.kind, step.size.rows, step.size.cols);
    add(hasher, step.attributes);
    for (const StepOperand& read : step.operands)
      hasher.add(read.external, read.index, read.tile_broadcast.value_or(Axis::z));
  }
  for (const auto& [begin, length] : op.splice_ranges) hasher.add(begin, length);
  if (!op.sparse) return;
  for (const auto& [row, col, tile] : op.sparse->entries) hasher.add(row, col, tile);
}

}  // namespace

std::uint64_t op_signature(const MappingProblem& problem, NodeId id) {
  const Dataflow& dataflow = problem.dataflow;
  const Compute& op = problem.op(id);
  Hasher hasher;
  if (op.frozen || problem.pins.ops.contains(id)) hasher.add(id);
  add_tensor(hasher, dataflow.nodes[id]);
  add_computation(hasher, op);
  for (const Edge& edge : op.operands) {
    const Node& producer = dataflow.nodes[edge.from];
    add_tensor(hasher, producer);
    add(hasher, edge.tms);
    if (producer.host() != nullptr && producer.is_constant())
      hasher.add(problem.readers[edge.from].operands.size() == 1);
  }
  // The readers that restrict how it may be streamed.
  for (const auto& [consumer, operand] : problem.readers[id].operands) {
    const Tms& tms = problem.op(consumer).operands[operand].tms;
    if (!op.sparse && !contains(tms, TmKind::unpad) && !is_repeated(tms)) continue;
    add(hasher, tms);
    add_tensor(hasher, dataflow.nodes[consumer]);
  }
  for (const int index : problem.readers[id].outputs) {
    const Output& output = dataflow.outputs[index];
    hasher.add(output.untilize, output.memory, output.original.has_value());
  }
  return hasher.digest();
}

}  // namespace tw
