#pragma once

#include <vector>

#include "analysis/simulator/build_machine.h"

namespace tw::sim {

/// Lays a pipe for every flow that moves with each input, and adds the stores of the queues that
/// the epoch both writes and reads. `machine` has its cores and their stores; `first_cores` gives
/// each op's first.
void add_pipes(const EpochSetting& setting, const std::vector<int>& first_cores, Machine& machine);

}  // namespace tw::sim
