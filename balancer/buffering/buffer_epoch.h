#pragma once

#include <optional>

#include "arch/target.h"
#include "balancer/trial.h"

namespace tw {

/// Makes the epoch of `unbuffered` safe from deadlock, and as near to full pace as is worth its
/// cost: it grows buffers in spare L1, then adds NOPs on spare cores, then queues. Buffers that the
/// plan already has are kept or outranked. Nothing when no legal way is found.
[[nodiscard]] std::optional<Trial> buffer_epoch(Trial unbuffered, const TrialContext& context);

/// `plan` with a tree of NOPs behind every op that has more readers than a core can fork to.
[[nodiscard]] EpochPlan with_fan_out_trees(EpochPlan plan, const Dataflow& dataflow,
                                           const Target& target);

}  // namespace tw
