#include "compiler/driver/timing.h"

#include <gtest/gtest.h>

#include "analysis/profile/dram_use.h"
#include "backends/platform.h"
#include "helpers/thrown.h"
#include "netlist/io/reader.h"

namespace tw::test {
namespace {

Netlist hanging_fork_join() { return read_netlist("examples/fork_join.yaml"); }

TEST(SimulateResult, RefusesADeadlock) {
  Problems warnings;
  const Problems problems = thrown_by<Refusal>(
      [&] { return simulate_result(hanging_fork_join(), load_platform("n150"), {}, warnings); });
  EXPECT_EQ(problems.front().rule, "deadlock");
  EXPECT_NE(problems.front().message.find("join waits for largest"), std::string::npos);
}

TEST(SimulateResult, WarnsOfWhatIsTooLarge) {
  Netlist netlist = hanging_fork_join();
  std::vector<Op>& ops = netlist.graphs[0].ops;
  ops.resize(1);
  netlist.queues[1].input = ops[0].name;
  const Blocking huge{.t = 1 << 12, .mblock = {64, 64}};
  ops[0].blocking = netlist.queues[0].blocking = netlist.queues[1].blocking = huge;
  Problems warnings;
  EXPECT_FALSE(simulate_result(netlist, load_platform("n150"), {}, warnings));
  ASSERT_EQ(warnings.size(), 1U);
  EXPECT_EQ(warnings[0].rule, "too-large-to-simulate");
}

TEST(DramUse, CountsSharedAddressesOnceAndTheHostsNever) {
  Netlist netlist = hanging_fork_join();
  Queue& second = netlist.queues[1];
  const Bytes one = buffer_bytes(second, false);
  EXPECT_EQ(dram_use(netlist), one * 2);
  second.allocations = netlist.queues[0].allocations;
  second.allocations[0].address += Bytes{64};
  EXPECT_EQ(dram_use(netlist), one + Bytes{64});
  second.memory = Memory::host;
  EXPECT_EQ(dram_use(netlist), one);
}

}  // namespace
}  // namespace tw::test
