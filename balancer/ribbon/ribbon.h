#pragma once

#include <optional>
#include <vector>

#include "balancer/search/cuts.h"

namespace tw {

/// The greedy baseline, after PyBuda's Ribbon2 policy, on our candidates and costs. It fills one
/// epoch at a time toward a fixed target of cycles, once for each ribbon height, speeds up the
/// slowest ops with the cores that are left, keeps the height that uses the cores best, and only
/// then buffers. It gives up, and returns no epochs, once they plainly cost more than `limit`.
[[nodiscard]] std::vector<DraftEpoch> ribbon_cuts(Workspace& workspace, const OpOrder& order,
                                                  const Monitor& monitor = {},
                                                  std::optional<Cycles> limit = {});

}  // namespace tw
