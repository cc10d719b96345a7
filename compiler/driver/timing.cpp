#include "compiler/driver/timing.h"

#include <utility>

#include "compiler/deadlock_rule.h"

namespace tw {

Throughput slower_of(const Throughput& estimate, const std::optional<Simulation>& simulation) {
  if (!simulation) return estimate;
  const Throughput& simulated = *simulation;
  return simulated.cycles_per_sample > estimate.cycles_per_sample ? simulated : estimate;
}

std::optional<Simulation> simulate_result(const Netlist& netlist, const Platform& target,
                                          const SimulationOptions& options, Problems& warnings) {
  options.monitor.progress("simulating");
  Simulation simulation;
  try {
    simulation = simulate(netlist, target, options);
  } catch (const TooLargeToSimulate& refusal) {
    Problem& warning = warnings.emplace_back(refusal.problems().front());
    warning.message += ". So the rate is only estimated, and a deadlock is not ruled out";
    warning.remedy = "compile a smaller input, or a part of the model, to have it simulated";
    return std::nullopt;
  }
  if (!simulation.deadlock) return simulation;
  Hang hang = hang_of(*simulation.deadlock, netlist);
  if (hang.between_ops) {
    hang.problem.remedy =
        "the search should have buffered this, so please report it. In an overrides file, a "
        "buffer of kind `queue` on the edge that has no room holds a whole microbatch";
    throw Refusal(std::move(hang.problem));
  }
  warnings.push_back(std::move(hang.problem));
  return std::nullopt;
}

}  // namespace tw
