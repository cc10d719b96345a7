#include "analysis/diff/diff.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "backends/platform.h"
#include "compiler/diff_files.h"
#include "helpers/scratch_folder.h"
#include "helpers/small_netlist.h"
#include "netlist/io/reader.h"
#include "netlist/io/writer.h"

namespace tw {
namespace {

using Names = std::vector<std::string>;

Netlist small() { return parse_netlist(test::small_netlist()); }

Diff diff_of(const Netlist& before, const Netlist& after) {
  const test::ScratchFolder scratch;
  write_file(scratch / "before.yaml", to_yaml(before));
  write_file(scratch / "after.yaml", to_yaml(after));
  return diff(scratch / "before.yaml", scratch / "after.yaml");
}

/// Moves the last op of the first graph into a graph that runs right after it.
Netlist with_cut(Netlist netlist, const std::string& graph) {
  Op op = netlist.graphs[0].ops.back();
  netlist.graphs[0].ops.pop_back();
  Queue queue = netlist.queues[0];
  queue.input = op.operands[0].name;
  queue.name = op.operands[0].name = graph + "_in";
  queue.allocations[0].address += Bytes{0x100000} * std::ssize(netlist.queues);
  netlist.queues.push_back(queue);
  netlist.graphs.push_back({.name = graph, .input_count = 2, .ops = {op}});
  std::vector<Instruction>& program = netlist.programs[0].instructions;
  program.insert(program.begin() + 4, {Execute{.graph = graph}});
  return netlist;
}

TEST(Diff, OrderAndFusedNumbersAreNoChange) {
  Netlist after = small();
  std::ranges::reverse(after.queues);
  after.graphs[0].ops[2].kind.get<chip::Fused>().id = 7;
  after.fused_ops = {{7, after.fused_ops[0]}};
  std::ranges::reverse(after.graphs[0].ops);
  EXPECT_TRUE(diff_of(small(), after).changes.empty());
}

TEST(Diff, NamesTheKeysThatChanged) {
  Netlist after = small();
  after.graphs[0].ops[0].fidelity = Fidelity::LoFi;
  after.graphs[0].ops[0].kind.product()->min_buffer_input = 0;
  after.fused_ops[0].schedules[0][0].kind = OpKind::log;
  using enum Change::Kind;
  EXPECT_EQ(
      diff_of(small(), after).changes,
      (std::vector<Change>{{changed,
                            "op",
                            "product",
                            {{"math_fidelity", "HiFi3", "LoFi"}, {"min_buffer_input", "", "0"}}},
                           {changed, "op", "gate", {{"schedules[0][0].type", "exp", "log"}}}}));
}

TEST(Diff, FindsTheEpochsWhereTheTimeWent) {
  const Netlist before = with_cut(small(), "third");
  const Diff result = diff_of(before, with_cut(before, "second"));
  ASSERT_TRUE(result.time.has_value());
  const TimeShift& time = *result.time;
  ASSERT_EQ(time.stretches.size(), 2);
  EXPECT_EQ(time.stretches[0].epochs_before, Names{"main"});
  EXPECT_EQ(time.stretches[0].epochs_after, (Names{"main", "second"}));
  EXPECT_EQ(time.stretches[1].epochs_after, Names{"third"});

  double by_cause = 0;
  for (const Shift& cause : time.by_cause) by_cause += cause.change();
  EXPECT_NEAR(by_cause, time.cycles_per_sample.change(), 1);
  EXPECT_NEAR(time.stretches[0].cycles.change() + time.stretches[1].cycles.change(), by_cause, 1);
  EXPECT_EQ(time.by_cause[0].name, "epoch switches");
  EXPECT_EQ(time.by_cause[0].change(), load_platform("grayskull").epoch_switch.real() / 2);
  EXPECT_NE(diff_text(result, false).find("main -> main to second (2)"), std::string::npos);
}

TEST(Diff, StillComparesANetlistWithoutATime) {
  Netlist after = small();
  after.graphs[0].ops[3].blocking.t = 2;
  const Diff result = diff_of(small(), after);
  EXPECT_EQ(result.changes.size(), 1);
  EXPECT_FALSE(result.time.has_value());
  EXPECT_EQ(result.warnings.at(0).rule, "shape-mismatch");
}

}  // namespace
}  // namespace tw
