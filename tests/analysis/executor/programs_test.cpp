
#include <gtest/gtest.h>

#include "small_netlist.h"

namespace tw::test {
namespace {

using Operation = Assign::Operation;

ProgramValue literal(std::int64_t value) { return {.literal = value}; }

void set_program(SmallNetlist& net, std::vector<Instruction> instructions) {
  net.package.netlist.programs[0].instructions = std::move(instructions);
}

/// Copies `x` to `out`, `microbatch` entries for each run of a program that pops them.
SmallNetlist streaming_copy(int microbatch) {
  SmallNetlist net;
  net.input("x").entries = microbatch;
  net.last_op(OpKind::nop, {"x"});
  net.package.netlist.graphs[0].input_count = microbatch;
  set_program(
      net, {{Declare{Declare::Scope::persistent, {{"$p"}}}},
            {Execute{"g", {{.queue = "x", .rd_ptr_local = {{"$p"}}, .rd_ptr_global = {{"$p"}}}}}},
            {Assign{"$p", Operation::incwrap, {literal(microbatch), literal(2L * microbatch)}}}});
  return net;
}

std::string refusal_of(const SmallNetlist& net) {
  try {
    (void)run_random(net.package, 1, 1);
  } catch (const Refusal& refusal) {
    return refusal.problems()[0].message;
  }
  return "no refusal";
}

TEST(Programs, RunAsOftenAsTheInputsNeed) {
  for (const Array& x : {entries_of({1}), entries_of({1, 2}), entries_of({1, 2, 3, 4, 5, 6, 7})}) {
    EXPECT_EQ(streaming_copy(2).exact({{"x", x}}), x);
  }
}

TEST(Programs, EntriesThatStayUnreadGetAWarning) {
  SmallNetlist net = streaming_copy(2);
  net.package.netlist.queues[0].entries = 4;
  const RunResult result = run(net.package, {{"x", entries_of({1, 2, 3, 4})}});
  ASSERT_EQ(result.warnings.size(), 1);
  EXPECT_EQ(result.warnings[0].message, "the programs read only 2 of the 4 samples in it");
}

TEST(Programs, LoopsAndVariablesSteerTheLocalPointer) {
  SmallNetlist net;
  net.input("x").entries = 8;
  net.last_op(OpKind::nop, {"x"});
  set_program(net, {{Declare{Declare::Scope::param, {{"$one"}}}},
                    {Assign{"$i", Operation::set, {{"$one"}}}},
                    {Loop{literal(3)}},
                    {Assign{"$at", Operation::mul, {{"$i"}, literal(2)}}},
                    {Assign{"$at", Operation::add, {{"$at"}, {"$one"}}}},
                    {Execute{"g", {{.queue = "x", .rd_ptr_local = {{"$at"}}}}}},
                    {Assign{"$i", Operation::inc, {{"$one"}}}},
                    {EndLoop{}}});
  EXPECT_EQ(net.exact({{"x", entries_of({0, 1, 2, 3, 4, 5, 6, 7})}}), entries_of({3, 5, 7}));
}

TEST(Programs, APrologueServesOneEntryToEveryInput) {
  SmallNetlist net = streaming_copy(2);
  std::get<Execute>(net.package.netlist.programs[0].instructions[1].action).settings[0].prologue =
      literal(1);
  EXPECT_EQ(net.exact({{"x", entries_of({4, 5})}}), entries_of({4, 4}));
}

TEST(Programs, AGradientAddsToItsRamUnlessZeroed) {
  for (const int zero : {0, 1}) {
    SmallNetlist net;
    net.input("x").entries = 3;
    net.output("sum").kind = QueueKind::ram;
    net.op("sum", OpKind::nop, {"x"}).gradient_op = true;
    net.package.netlist.graphs[0].input_count = 3;
    set_program(net, {{Execute{"g", {{"out", literal(1), literal(1), literal(zero)}}}}});
    EXPECT_EQ(net.exact({{"x", entries_of({1, 2, 4})}, {"out", filled(10)}}),
              filled(zero == 1 ? 7 : 17));
  }
}

TEST(Programs, AnAliasSeesItsBaseInOtherEntries) {
  SmallNetlist net;
  net.input("x").entries = 4;
  Queue& base = net.input("base");
  base.input = "write";
  base.kind = QueueKind::ram;
  base.entries = 4;
  Queue& view = net.input("view", {2, 1, 1});
  view.kind = QueueKind::ram;
  view.entries = 2;
  view.alias = "base";
  net.last_op(OpKind::nop, {"view"}, {2, 1, 1});
  const Op write = net.op("write", OpKind::nop, {"x"});
  net.package.netlist.graphs[0].ops.pop_back();
  net.package.netlist.graphs.push_back({.name = "fill", .input_count = 4, .ops = {write}});
  set_program(net, {{Execute{"fill", {{.queue = "base", .global_wrptr_autoinc = literal(1)}}}},
                    {Execute{"g", {{.queue = "view", .rd_ptr_global = literal(1)}}}}});
  EXPECT_EQ(net.exact({{"x", entries_of({1, 2, 3, 4})}}).values, entries_of({3, 4}).values);
}

TEST(Programs, GraphsOnTwoChipsRunAsOneEpoch) {
  SmallNetlist net;
  net.input("x");
  net.last_op(OpKind::square, {"sent"});
  const Op sent = net.op("sent", OpKind::ethernet_datacopy, {"x"});
  net.package.netlist.graphs[0].ops.pop_back();
  net.package.netlist.graphs.push_back({.name = "far", .device = 1, .ops = {sent}});
  EXPECT_EQ(refusal_of(net), "last waits for input 0 from sent, whose graph does not run it");
  set_program(net, {{Execute{"g"}}, {Execute{"far"}}});
  EXPECT_EQ(net.exact({{"x", filled(3)}}), filled(9));
}

TEST(Programs, ReadingAnUnwrittenQueueIsRefused) {
  SmallNetlist net;
  net.input("loop").input = "last";
  net.last_op(OpKind::nop, {"loop"});
  EXPECT_EQ(refusal_of(net),
            "entry 0 is read before last has written it; a chip would wait for ever");
}

TEST(Programs, AnEndlessLoopIsRefused) {
  SmallNetlist net;
  set_program(net, {{Loop{literal(2'000'000'000)}}, {EndLoop{}}});
  EXPECT_EQ(refusal_of(net),
            "it is still running after 10000000 steps, the most that `run` follows");
}

TEST(Programs, AHugeTensorIsRefusedBeforeItIsAllocated) {
  SmallNetlist net;
  net.input("x", {1, 4096, 4096});
  net.last_op(OpKind::nop, {"x"}, {1, 4096, 4096});
  EXPECT_EQ(refusal_of(net), "it has 1x4096x4096 tiles; `run` takes up to 1048576 in one tensor");
}

TEST(Programs, OneSampleDoesNotCostAMicrobatch) {
  const auto polls_for = [](int samples) {
    int polls = 0;
    const RunOptions options{.threads = 1, .monitor = {.on_poll = [&] { ++polls; }}};
    (void)run_random(streaming_copy(256).package, 1, samples, options);
    return polls;
  };
  EXPECT_EQ(256 * polls_for(1), polls_for(256));
}

}  // namespace
}  // namespace tw::test
