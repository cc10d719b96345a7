#include <gtest/gtest.h>

#include "analysis/simulator/build_machine.h"
#include "analysis/simulator/engine.h"
#include "analysis/simulator/simulate.h"
#include "backends/platform.h"
#include "timed_netlist.h"

namespace tw::test {
namespace {

constexpr Blocking kRow{.grid = {1, 4}, .t = 256, .mblock = {4, 2}, .ublock = {2, 4}};

/// Three equal epochs, each a copy from DRAM to DRAM. All buffers of the last share one channel.
Netlist three_copies() {
  Netlist netlist{.programs = {{.name = "run"}}};
  for (const std::string name : {"first", "second", "crowded"}) {
    TimedNetlist one(32);
    one.queue(name + "_in", kRow);
    one.op(name, OpKind::nop, {{name + "_in"}}, kRow);
    one.output(name);
    for (Queue& queue : one.netlist.queues) {
      if (name == "crowded") std::ranges::fill(queue.allocations, Allocation{});
      netlist.queues.push_back(queue);
    }
    netlist.graphs.emplace_back(one.netlist.graphs[0]).name = name + "_epoch";
    netlist.programs[0].instructions.push_back({Execute{name + "_epoch"}});
  }
  return netlist;
}

TEST(QuickSimulation, ReusesAnEqualEpochOnlyIfItKeepsTime) {
  const Netlist netlist = three_copies();
  const Platform target = load_platform("n150");
  const Simulation full = simulate(netlist, target);
  const Simulation quick = simulate(netlist, target, {.quick = true});
  EXPECT_FALSE(full.epochs[1].repeats_earlier);
  EXPECT_TRUE(quick.epochs[1].repeats_earlier);
  EXPECT_FALSE(quick.epochs[2].repeats_earlier);
  EXPECT_GT(quick.epochs[2].total(), quick.epochs[0].total() * 2);
  EXPECT_EQ(quick.cycles_per_sample, full.cycles_per_sample);
}

TEST(QuickSimulation, SaysWhenItsPatienceEndsBeforeTheEpochSettles) {
  const Netlist netlist = three_copies();
  const Platform target = load_platform("n150");
  const std::vector<Epoch> epochs = resolve_epochs(netlist);
  RouteCache cache;
  const std::vector<Flow> flows = epoch_flows(epochs[0], target, cache);
  const sim::Machine machine = sim::build_machine({epochs.data(), &target, flows}, cache);
  const sim::Run patient = sim::run_machine(machine, {});
  const sim::Run hasty = sim::run_machine(machine, {.patience = 1});
  EXPECT_TRUE(patient.skipped.settled);
  EXPECT_FALSE(hasty.skipped.settled);
  EXPECT_LT(hasty.events, patient.events);
  EXPECT_NEAR(hasty.end / patient.end, 1, 0.02);
}

}  // namespace
}  // namespace tw::test
