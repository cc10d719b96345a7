#pragma once

#include <vector>

#include "balancer/buffering/sizing.h"
#include "balancer/trial.h"

namespace tw {

/// The L1 that each op of a legal trial has left for larger buffers.
[[nodiscard]] std::vector<Bytes> spare_l1(const Trial& trial, const Target& target);

/// Sizes the input buffers of a legal trial within `spare`, which has an entry for each op.
[[nodiscard]] Sizing size_trial(const Trial& trial, const TrialContext& context,
                                std::vector<Bytes> spare);

}  // namespace tw
