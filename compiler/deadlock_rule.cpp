#include "compiler/deadlock_rule.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "backends/simulator/describe.h"
#include "backends/simulator/simulate.h"
#include "netlist/epoch.h"
#include "netlist/routing/edge.h"

namespace tw {
namespace {

/// The inputs after which every buffer of `epoch` can be empty again. An epoch that gets that far
/// is back where it began, so it also gets through the rest.
int inputs_per_round(const Epoch& epoch) {
  std::int64_t inputs = 1;
  for (const EpochOp& op : epoch.ops) {
    const int sent_together = buffered_slices(*op.op) / op.op->blocking.t;
    inputs = std::lcm(inputs, std::max(sent_together, 1));
    if (inputs > epoch.input_count) return epoch.input_count;
    // A FIFO between two ops of the epoch may be freed only when the epoch ends.
    for (const Queue* queue : op.sinks) {
      if (queue->kind == QueueKind::queue && queue->entries < epoch.input_count)
        return epoch.input_count;
    }
  }
  return epoch.input_count % inputs == 0 ? static_cast<int>(inputs) : epoch.input_count;
}

Netlist cut_to_one_round(const Netlist& netlist) {
  Netlist shortened = netlist;
  for (const Epoch& epoch : resolve_epochs(netlist)) {
    const auto same_count = [&](const OpGraph* graph) {
      return graph->input_count == epoch.input_count;
    };
    if (!std::ranges::all_of(epoch.graphs, same_count)) continue;
    const int inputs = inputs_per_round(epoch);
    for (const OpGraph* graph : epoch.graphs) {
      shortened.graphs[graph - netlist.graphs.data()].input_count = inputs;
    }
  }
  return shortened;
}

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

}  // namespace

std::optional<Hang> find_hang(const Netlist& netlist, const Target& target,
                              const SparseLoads& sparse, const Monitor& monitor) {
  try {
    const Simulation simulation =
        simulate(cut_to_one_round(netlist), target, {.sparse_loads = sparse, .monitor = monitor});
    if (simulation.deadlock) return hang_of(*simulation.deadlock, netlist);
  } catch (const Refusal& refusal) {
    if (refusal.problems().front().rule != "too-large-to-simulate") throw;
  }
  return std::nullopt;
}

}  // namespace tw
