#include <algorithm>
#include <utility>

#include "balancer/rewrites/node_names.h"
#include "balancer/rewrites/pieces.h"
#include "balancer/rewrites/rewrites.h"
#include "ir/ops/kernel_rules.h"
#include "ir/tm_algebra.h"

namespace tw {

Dataflow with_transposing_nops(Dataflow dataflow, const RewriteContext& context) {
  NodeNames names(dataflow);
  std::vector<Node> nops;
  for (Node& node : dataflow.nodes) {
    Compute* op = node.compute();
    for (std::size_t operand = 0; op != nullptr && operand < op->operands.size(); ++operand) {
      Edge& edge = op->operands[operand];
      edge.tms = simplified(std::move(edge.tms));
      if (!transposes(edge.tms) || op->frozen ||
          can_transpose(op->kind, op->netlist_operand(static_cast<int>(operand)),
                        dataflow.nodes[edge.from].format, context.target.features))
        continue;
      // Simplifying put the transpose ahead of all that could make the tensor larger.
      const auto rest = std::ranges::find(edge.tms, TmKind::transpose, &Tm::kind) + 1;
      const Edge head{edge.from, {edge.tms.begin(), rest}};
      auto nop = std::ranges::find_if(
          nops, [&](const Node& other) { return other.compute()->operands[0] == head; });
      if (nop == nops.end()) {
        nop = nops.insert(nop, nop_on(dataflow, head, *op,
                                      names.claim(dataflow.nodes[edge.from].name + ".transpose")));
      }
      edge = {static_cast<NodeId>(std::ssize(dataflow.nodes) + (nop - nops.begin())),
              {rest, edge.tms.end()}};
    }
  }
  dataflow.nodes.insert(dataflow.nodes.end(), nops.begin(), nops.end());
  return compacted(std::move(dataflow));
}

Dataflow with_untilizing_nops(Dataflow dataflow, const RewriteContext& /*context*/) {
  NodeNames names(dataflow);
  const std::vector<Readers> readers = readers_of(dataflow);
  for (Output& output : dataflow.outputs) {
    if (!output.untilize) continue;
    const Node& producer = dataflow.nodes[output.from];
    const Compute& op = *producer.compute();
    const bool alone =
        readers[output.from].operands.empty() && readers[output.from].outputs.size() == 1;
    if (alone && is_elementwise(op.kind) && !op.frozen && !is_block_float(producer.format))
      continue;
    Node nop = nop_on(dataflow, {output.from}, op, names.claim(producer.name + ".untilize"));
    if (is_block_float(nop.format)) {
      nop.format = exponent_bits(nop.format) == exponent_bits(DataFormat::Float16)
                       ? DataFormat::Float16
                       : DataFormat::Float16_b;
    }
    output.from = static_cast<NodeId>(dataflow.nodes.size());
    dataflow.nodes.push_back(std::move(nop));
  }
  return compacted(std::move(dataflow));
}

Dataflow with_constants_hoisted(Dataflow dataflow, const RewriteContext& context) {
  if (context.microbatch == 1) return dataflow;
  const std::vector<Readers> readers = readers_of(dataflow);
  for (NodeId id = 0; std::cmp_less(id, dataflow.nodes.size()); ++id) {
    Compute* op = dataflow.nodes[id].compute();
    if (op == nullptr || op->kind == OpKind::dropout || !readers[id].outputs.empty()) continue;
    op->once = std::ranges::all_of(
        op->operands, [&](const Edge& edge) { return dataflow.nodes[edge.from].is_constant(); });
  }
  return dataflow;
}

}  // namespace tw
