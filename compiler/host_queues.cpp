#include "compiler/host_queues.h"

namespace tw {

Dataflow with_host_queues_in(Dataflow dataflow, const HostQueueMemories& memories) {
  for (Node& node : dataflow.nodes) {
    auto* tensor = std::get_if<HostTensor>(&node.what);
    if (tensor != nullptr && !tensor->constant)
      tensor->memory = memories.inputs.value_or(tensor->memory);
  }
  for (Output& output : dataflow.outputs) {
    output.memory = memories.outputs.value_or(output.memory);
    // Untilized, an output is one buffer, and so would have one DRAM channel only.
    if (memories.outputs == Memory::dram) output.untilize = false;
  }
  return dataflow;
}

}  // namespace tw
