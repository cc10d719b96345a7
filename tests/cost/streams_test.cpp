#include <gtest/gtest.h>

#include <algorithm>

#include "analysis/simulator/simulate.h"
#include "backends/platform.h"
#include "cost/stream_time.h"
#include "helpers/netlist_builder.h"
#include "netlist/timing/estimate.h"
#include "support/rng.h"

namespace tw::test {
namespace {

constexpr double kTile = 2080;

/// Round costs, and kernels that take next to no time.
Platform round_target() {
  return platform_of(parse_target(R"(
base: n150
noc: {gather_bytes_per_cycle: 16, run_setup_cycles: 0}
firmware: {reorder_bytes_per_cycle: 20, window_cycles: 2000, fork_cycles: 500,
           gather_source_cycles: 100, resend_cycles: 1000, dram_entry_cycles: 0,
           dram_request_cycles: 0}
dram: {channel_gb_per_s: 1000}
fitted_kernels: {wormhole_b0: {nop: {math: {tiles: 1}}, add: {math: {tiles: 1}}}}
)",
                                  "round.yaml"));
}

/// The estimate and the simulator must both find `cycles`.
void expect_period(const NetlistBuilder& builder, double cycles, const std::string& limiter) {
  const Netlist netlist = builder.finish();
  const EpochEstimate epoch = estimate(netlist, round_target()).epochs.at(0);
  EXPECT_NEAR(epoch.period.real(), cycles, 2);
  EXPECT_EQ(epoch.limiter.text, limiter);
  EXPECT_NEAR(simulate(netlist, round_target()).epochs.at(0).period.real(), cycles, 0.03 * cycles);
}

Blocking by_columns(Blocking blocking) {
  blocking.order = UblockOrder::c;
  return blocking;
}

TEST(Streams, EachReorderedWindowIsPaidFor) {
  for (const int slices : {1, 2, 8}) {
    NetlistBuilder builder("wormhole_b0", 32);
    builder.input("in", blocks({1, 1}, 4, 8));
    builder.op("a", OpKind::nop, {"in"}, blocks({1, 1}, 4, 8)).buf_size_mb = 2 * slices;
    builder.op("b", OpKind::drainer, {"a"}, by_columns(blocks({1, 1}, 4, 8)), {0, 1});
    expect_period(builder, (8.0 / slices * 2000) + (128 * kTile / 20), "a -> b");
  }
}

TEST(Streams, OneReaderThatReordersSlowsTheOthers) {
  NetlistBuilder builder("wormhole_b0", 32);
  builder.input("in", blocks({1, 1}));
  builder.op("a", OpKind::nop, {"in"}, blocks({1, 1}));
  builder.op("b", OpKind::drainer, {"a"}, blocks({1, 1}), {0, 1});
  builder.op("c", OpKind::drainer, {"a"}, by_columns(blocks({1, 1})), {1, 0});
  expect_period(builder, 2000 + 500 + (2 * 16 * kTile / 20), "the streams out of a");
}

TEST(Streams, GathersIntoOneCoreTakeTurns) {
  NetlistBuilder builder("wormhole_b0", 32);
  builder.input("x", blocks({2, 2}));
  builder.input("y", blocks({2, 2}));
  builder.op("a", OpKind::nop, {"x"}, blocks({2, 2}));
  builder.op("b", OpKind::nop, {"y"}, blocks({2, 2}), {3, 3});
  builder.op("sum", OpKind::add, {"a", "b"}, blocks({1, 1}, 8), {2, 2});
  builder.store("out");
  expect_period(builder, 2 * 64 * kTile / 16, "the gathers into sum");
}

TEST(Streams, ResidentWeightsCostAPassForEachSlice) {
  NetlistBuilder builder("wormhole_b0", 32);
  builder.weight("w", blocks({1, 1}));
  builder.op("a", OpKind::drainer, {"w"}, blocks({1, 1}, 4, 8)).operands[0].tms = {
      Tm::broadcast(Axis::z, 8)};
  expect_period(builder, 8 * (1000 + (16 * kTile / 20)), "w -> a");
}

TEST(Streams, TheHalvesOfAWormholeChannelAreSeparateMemories) {
  const Platform target = platform_of(parse_target("base: n150\ndram: {channel_gb_per_s: 1}", "t"));
  const auto period = [&](Bytes second) {
    NetlistBuilder builder("wormhole_b0", 8);
    builder.input("in", blocks({1, 2})).allocations = {{1, target.dram.reserved}, {1, second}};
    builder.op("a", OpKind::drainer, {"in"}, blocks({1, 2}));
    return estimate(builder.finish(), target).epochs.at(0).period.real();
  };
  EXPECT_EQ(period({0x3000'0000}), 32 * kTile);
  EXPECT_EQ(period({0x4000'0000}), 16 * kTile);
}

TEST(Streams, AnExtrapolatedTimeCarriesAMargin) {
  const auto margin = [](int tiles) {
    NetlistBuilder builder("wormhole_b0", 8);
    builder.input("in", {{1, 1}, 16, {1, tiles}, {1, 1}});
    builder.op("a", OpKind::nop, {"in"}, {{1, 1}, 16, {1, tiles}, {1, 1}});
    builder.op("b", OpKind::drainer, {"a"}, {{1, 2}, 16, {1, tiles}, {1, 1}}, {0, 1})
        .operands[0]
        .tms = {Tm::broadcast(Axis::c, 2)};
    return estimate(builder.finish(), round_target()).epochs.at(0).margin;
  };
  EXPECT_GT(margin(1), Cycles{});
  EXPECT_EQ(margin(4), Cycles{});
}

TEST(Streams, MoreWorkNeverTakesLessTime) {
  const Target target = load_target("n150");
  Rng rng(1);
  for (int trial = 0; trial < 1000; ++trial) {
    const StreamLoad load{static_cast<StreamLoad::Source>(rng.below(6)),
                          kTile,
                          1.0 + rng.below(200),
                          1.0 + rng.below(8),
                          1.0 + rng.below(20),
                          1 + rng.below(50)};
    StreamLoad more = load;
    more.tiles += rng.below(2);
    more.windows += rng.below(2);
    more.fan_in += rng.below(2);
    more.run_tiles /= 1 + rng.below(2);
    EXPECT_GE(stream_cycles(more, target), stream_cycles(load, target));
    EXPECT_GE(sender_cycles(more, 3, 3, target), sender_cycles(load, 2, 2, target));
    EXPECT_GE(stream_cycles(load, target), load.bytes() / target.noc.link.bytes_per_cycle);
  }
}

}  // namespace
}  // namespace tw::test
