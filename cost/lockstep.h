#pragma once

#include <span>
#include <vector>

#include "cost/flows.h"

namespace tw {

/// For each flow, the cycles that its stream loses for each input at the port of its producer. One
/// that scatters starts all its readers on a page together, so a slow stream waits for the quick
/// ones and cannot catch up later. The flows must be placed.
[[nodiscard]] std::vector<double> lockstep_waits(const Epoch& epoch, std::span<const Flow> flows,
                                                 const Target& target, RouteCache& cache);

}  // namespace tw
