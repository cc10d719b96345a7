#pragma once

#include "arch/target.h"
#include "cost/runtime.h"
#include "cost/traffic/route_cache.h"
#include "netlist/epochs.h"
#include "support/error.h"

namespace tw {

/// Every rule of routing and of per-core resources that `epoch` breaks. Its ops must be well
/// formed: sizes positive, operands all there, and no grid larger than a chip.
[[nodiscard]] Problems routing_problems(const Epoch& epoch, const Platform& target,
                                        RouteCache& cache);

}  // namespace tw
