#pragma once

#include "arch/target.h"
#include "netlist/epoch.h"
#include "cost/traffic/route_cache.h"
#include "support/error.h"

namespace tw {

/// Every rule of routing and of per-core resources that `epoch` breaks. Its ops must be well
/// formed: sizes positive, operands all there, and no grid larger than a chip.
[[nodiscard]] Problems routing_problems(const Epoch& epoch, const Target& target,
                                        RouteCache& cache);

/// The one routing rule that depends on where ops are: a packer multicasts straight into a consumer
/// that it adjoins, and can do so for only one.
[[nodiscard]] Problems direct_multicast_problems(const Epoch& epoch, const Target& target);

}  // namespace tw
