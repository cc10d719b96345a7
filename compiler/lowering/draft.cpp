#include "compiler/lowering/draft.h"

namespace tw::lowering {

std::vector<std::vector<NodeId>> live_readers(const Dataflow& dataflow) {
  std::vector<std::vector<NodeId>> readers(dataflow.nodes.size());
  std::vector<NodeId> pending;
  const auto read = [&](NodeId node, NodeId reader) {
    if (readers[node].empty()) pending.push_back(node);
    readers[node].push_back(reader);
  };
  for (const Output& output : dataflow.outputs) read(output.from, kHostReader);
  while (!pending.empty()) {
    const NodeId node = pending.back();
    pending.pop_back();
    if (const Compute* op = dataflow.nodes[node].compute()) {
      for (const Edge& operand : op->operands) read(operand.from, node);
    }
  }
  return readers;
}

}  // namespace tw::lowering
