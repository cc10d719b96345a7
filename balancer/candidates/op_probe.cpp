#include "balancer/candidates/op_probe.h"

#include <utility>

#include "ir/mapping/queue_blocking.h"
#include "ir/mapping/queues.h"

namespace tw {

std::unique_ptr<OpProbe> OpProbe::make(const Dataflow& dataflow,
                                       const std::vector<Readers>& readers, NodeId id,
                                       const OpConfig& config, const Target& target,
                                       int microbatch) {
  std::optional<ConfiguredOp> configured = configure(dataflow, id, config, target.features);
  if (!configured) return nullptr;
  std::unique_ptr<OpProbe> probe(new OpProbe(std::move(*configured)));
  const Compute& compute = *dataflow.nodes[id].compute();
  Op& op = probe->configured_.op;
  const std::optional<FusedOp>& fused = probe->configured_.fused;
  if (fused) op.attributes.fused_op_id = 0;
  for (const int output : readers[id].outputs)
    op.untilize_output |= dataflow.outputs[output].untilize;
  probe->graph_.input_count = compute.once ? 1 : microbatch;
  probe->resolved_ = {.op = &op, .fused = fused ? &*fused : nullptr, .graph = &probe->graph_};

  probe->queues_.reserve(op.operands.size());
  probe->resolved_.sources.reserve(op.operands.size());
  const auto read = [&probe](Queue queue, bool prologue) {
    probe->resolved_.sources.push_back(
        {.queue = &probe->queues_.emplace_back(std::move(queue)), .prologue = prologue});
  };
  if (compute.sparse) read(sparse_queue(op, 0), true);
  for (int operand = 0; std::cmp_less(operand, compute.operands.size()); ++operand) {
    const NodeId from = compute.operands[operand].from;
    const Node& producer = dataflow.nodes[from];
    read(producer.host() != nullptr
             ? host_queue(producer, microbatch, readers[from].operands.size() == 1 ? &op : nullptr,
                          netlist_operand(compute, operand))
             : spill_queue(producer, typical_blocking(producer.shape), microbatch),
         config.operands[operand].resident);
  }
  if (compute.sparse) read(sparse_queue(op, 2), true);
  return probe;
}

void OpProbe::connect(int operand, Source source, Tms tms) {
  resolved_.sources[operand] = source;
  configured_.op.operands[operand].tms = std::move(tms);
}

}  // namespace tw
