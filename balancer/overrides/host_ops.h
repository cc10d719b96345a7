#pragma once

#include <span>
#include <string>

#include "balancer/overrides.h"

namespace tw {

/// `overrides` without the entries that name only `host_ops`: nodes of the model that are not in
/// `dataflow`, since the host computes them. Each such entry gets a warning.
[[nodiscard]] Overrides without_host_ops(Overrides overrides, std::span<const std::string> host_ops,
                                         const Dataflow& dataflow, Problems& warnings);

}  // namespace tw
