#pragma once

#include <vector>

#include "analysis/simulator/engine.h"
#include "analysis/simulator/machine.h"
#include "analysis/simulator/simulation.h"
#include "netlist/epochs.h"

namespace tw::sim {

/// Tells a ring of stalled cores and pipes as a ring of ops.
[[nodiscard]] std::vector<Wait> ring_of_ops(const Epoch& epoch, const Machine& machine,
                                            const std::vector<Stall>& ring);

/// Buffers with which `machine`, which stalls on `ring`, runs to its end. `Cure::l1_shortfall` is
/// left to the caller. Empty when growing buffers does not help.
[[nodiscard]] std::vector<Cure> find_cures(const Epoch& epoch, Machine machine,
                                           std::vector<Stall> ring, const Poll& poll);

}  // namespace tw::sim
