#pragma once

#include <vector>

#include "balancer/search/cuts.h"

namespace tw {

/// The greedy baseline, after PyBuda's Ribbon2 policy, on our candidates and costs. It fills one
/// epoch at a time toward a fixed target of cycles, once for each ribbon height, speeds up the
/// slowest ops with the cores that are left, keeps the height that uses the cores best, and only
/// then buffers.
[[nodiscard]] std::vector<DraftEpoch> ribbon_cuts(Workspace& workspace, const OpOrder& order,
                                                  const Monitor& monitor = {});

}  // namespace tw
