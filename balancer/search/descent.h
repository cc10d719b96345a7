#pragma once

#include "balancer/search/attempt.h"

namespace tw {

/// `start`, or something cheaper that up to `trials` small changes of its candidates lead to. It is
/// for an epoch of few inputs, whose time is mostly fill, which the forecast knows only roughly.
[[nodiscard]] Realized descend(Workspace& workspace, Segment segment, Realized start,
                               const EarlierConfigs& earlier, std::int64_t trials);

}  // namespace tw
