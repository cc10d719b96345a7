#pragma once

#include <functional>
#include <span>
#include <vector>

#include "balancer/search/settle.h"

namespace tw {

/// Runs `search`. If its best schedule needs a larger overlay than a runtime allows by default,
/// runs it again with those forbidden, and appends what then comes close.
[[nodiscard]] std::vector<Settled> with_usual_overlay_rivals(
    std::span<Workspace> workspaces, const std::function<std::vector<Settled>()>& search,
    const Monitor& monitor);

}  // namespace tw
