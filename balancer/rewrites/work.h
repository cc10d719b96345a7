#pragma once

#include <limits>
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

/// The most cores, in at most `rows` rows, that `node` can use without padding.
[[nodiscard]] double most_cores(const Node& node, const Platform& target,
                                int rows = std::numeric_limits<int>::max());

}  // namespace tw
