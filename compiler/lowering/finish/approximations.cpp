#include "compiler/lowering/finish/approximations.h"

#include <algorithm>
#include <utility>

#include "balancer/rewrites/node_names.h"
#include "compiler/lowering/ops/curves.h"

namespace tw::lowering {

bool is_table(const Compute& op) {
  return op.kind == OpKind::gelu || op.kind == OpKind::tanh || op.kind == OpKind::sigmoid;
}

Dataflow with_tables_replaced(Dataflow dataflow, const std::function<bool(const Node&)>& is_kept) {
  std::vector<Node>& nodes = dataflow.nodes;
  NodeNames names(dataflow);
  const std::size_t count = nodes.size();
  for (std::size_t id = 0; id < count; ++id) {
    if (nodes[id].compute() == nullptr || !is_table(*nodes[id].compute()) || is_kept(nodes[id]))
      continue;
    const Node node = nodes[id];
    const Compute& table = *node.compute();
    Expression steps(table.operands.front(), node.shape, table.attributes.vector, [&](Tensor tile) {
      nodes.push_back(
          {names.claim(node.name + ".constant"), node.source_name, tile.shape,
           table.intermed_format,
           HostTensor{.constant = true, .data = std::make_shared<const Tensor>(std::move(tile))}});
      return Edge{static_cast<NodeId>(nodes.size()) - 1};
    });
    if (table.kind == OpKind::gelu) write_gelu(steps, table.attributes.approximate_mode);
    if (table.kind == OpKind::tanh) write_tanh(steps);
    if (table.kind == OpKind::sigmoid) write_sigmoid(steps);
    Compute& op = *nodes[id].compute() = steps.op();
    op.intermed_format = table.intermed_format;
    op.acc_format = table.acc_format;
    op.fidelity = std::max(table.fidelity, kCurveFidelity);
  }
  return nodes.size() == count ? std::move(dataflow) : compacted(std::move(dataflow));
}

Dataflow with_softmaxes_in_one_mode(Dataflow dataflow) {
  for (Node& node : dataflow.nodes) {
    Compute* op = node.compute();
    if (op == nullptr || op->kind != OpKind::reciprocal) continue;
    const Compute* sum = dataflow.nodes[op->operands.front().from].compute();
    if (sum == nullptr || !sum->kind.is<chip::Matmul>()) continue;
    const Compute* terms = dataflow.nodes[sum->operands.front().from].compute();
    if (terms != nullptr && terms->kind == OpKind::exp)
      op->attributes.approximate_mode = terms->attributes.approximate_mode;
  }
  return dataflow;
}

}  // namespace tw::lowering
