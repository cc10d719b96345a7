#pragma once

#include <optional>

#include "arch/target.h"
#include "cost/runtime.h"
#include "ir/dataflow.h"

namespace tw {

/// The kernel time of all of node `id` on one core, in the blocks that suit it best, if any are
/// legal. Rewrites compare ops by this, since it does not depend on how the search will spread
/// them.
[[nodiscard]] std::optional<Cycles> work_of(const Dataflow& dataflow, NodeId id,
                                            const Platform& target);

}  // namespace tw
