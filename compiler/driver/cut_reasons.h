#pragma once

#include <string>
#include <vector>

#include "balancer/balance.h"
#include "cost/epoch_time.h"
#include "netlist/timing/estimate.h"

namespace tw {

/// For each epoch of `schedule`, a sentence on why it ends where it does.
[[nodiscard]] std::vector<std::string> cut_reasons(const Balanced& balanced,
                                                   const Schedule& schedule,
                                                   const Estimate& estimate, const Target& target);

}  // namespace tw
