#pragma once

#include <vector>

#include "backends/buda/streams/resources.h"

namespace tw {

/// As `measure_resources`, for ops that the placer may still turn: each figure is the larger of
/// those with and without `grid_transpose`, which moves multicasts and prologues among an op's
/// cores.
[[nodiscard]] std::vector<OpResources> measure_unplaced(const Epoch& epoch, const Target& target,
                                                        RouteCache& cache);

}  // namespace tw
