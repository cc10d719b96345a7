#include "compiler/deadlock_rule.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/simulator/describe.h"
#include "analysis/simulator/simulate.h"

namespace tw {

Hang hang_of(const Deadlock& deadlock, const Netlist& netlist) {
  const bool between_ops = std::ranges::any_of(
      deadlock.ring, [](const Wait& wait) { return wait.op != wait.waits_for; });
  Problem problem{.rule = "deadlock",
                  .subject = deadlock.epoch,
                  .message = between_ops ? "its ops wait for each other"
                                         : "the cores of one of its ops wait for each other"};
  for (const Wait& wait : deadlock.ring) {
    problem.message +=
        fmt::format("\n    {} waits for {}: {}", wait.op, wait.waits_for, wait.reason);
  }
  for (const Cure& cure : deadlock.cures) {
    problem.remedy += (problem.remedy.empty() ? "" : "; and ") + describe(cure);
  }
  const auto graph = std::ranges::find(netlist.graphs, deadlock.epoch, &OpGraph::name);
  if (graph != netlist.graphs.end()) problem.line = graph->line.number;
  return {problem, between_ops};
}

std::optional<Hang> find_hang(const Netlist& netlist, const Platform& target,
                              const Monitor& monitor) {
  try {
    const auto deadlock = first_deadlock(netlist, target, {.monitor = monitor});
    return deadlock ? std::optional(hang_of(*deadlock, netlist)) : std::nullopt;
  } catch (const TooLargeToSimulate&) {
    return std::nullopt;
  }
}

}  // namespace tw
