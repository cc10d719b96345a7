#pragma once

#include <optional>

#include "analysis/simulator/simulate.h"

namespace tw {

/// The pace to quote: the estimate misses stalls, and either may miss what the other sees.
[[nodiscard]] Throughput slower_of(const Throughput& estimate,
                                   const std::optional<Simulation>& simulation);

/// Simulates a netlist that the search made. When it returns nothing, it adds the reason to
/// `warnings`. Throws Refusal for a deadlock that `check` would call an error.
[[nodiscard]] std::optional<Simulation> simulate_result(const Netlist& netlist,
                                                        const Platform& target,
                                                        const SimulationOptions& options,
                                                        Problems& warnings);

}  // namespace tw
