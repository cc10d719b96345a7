#pragma once

#include <vector>

#include "balancer/trial.h"

/// Whether buffers that an epoch could do without are worth having.
namespace tw {

/// The ops of `roomier` that break a rule, or need a larger overlay than in `plain`. A runtime has
/// to be told of that.
[[nodiscard]] std::vector<int> harmed_ops(const Trial& plain, const Trial& roomier);

/// The estimate sees the latency that room adds and not the stalls that it saves, so a hundredth
/// more is let pass.
[[nodiscard]] inline bool costs_no_more(const Trial& roomier, const Trial& plain) {
  return roomier.cost() <= plain.cost() + (plain.cost() / 100);
}

}  // namespace tw
