#pragma once

#include <optional>

#include "ir/dataflow.h"

namespace tw {

/// Where a model's inputs and outputs wait. One that is not given keeps lowering's choice.
struct HostQueueMemories {
  std::optional<Memory> inputs;
  std::optional<Memory> outputs;
};

/// It runs before the search, which then prices PCIe or DRAM for those queues.
[[nodiscard]] Dataflow with_host_queues_in(Dataflow dataflow, const HostQueueMemories& memories);

}  // namespace tw
