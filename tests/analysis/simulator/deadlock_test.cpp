#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "analysis/simulator/describe.h"
#include "analysis/simulator/simulate.h"
#include "backends/platform.h"
#include "helpers/environment.h"
#include "timed_netlist.h"

namespace tw::test {
namespace {

class Deadlocks : public testing::TestWithParam<std::string> {
 protected:
  [[nodiscard]] std::optional<Deadlock> deadlock_of(const TimedNetlist& small) const {
    std::optional<Deadlock> deadlock = simulate(small.netlist, target_).deadlock;
    EXPECT_EQ(first_deadlock(small.netlist, target_).has_value(), deadlock.has_value());
    return deadlock;
  }

  Platform target_ = load_platform(GetParam());
};

TEST_P(Deadlocks, TheRingSaysWhatEachOpWaitsFor) {
  const std::optional<Deadlock> deadlock = deadlock_of(reduce_and_join(64, 2));
  ASSERT_TRUE(deadlock);
  const std::string text = describe(*deadlock);
  EXPECT_EQ(text.substr(text.find(", during")),
            ", during input 1\n"
            "  join waits for largest: needs 1 more tile of operand 1 (largest)\n"
            "  largest waits for fork: needs 1 more tile of operand 0 (fork)\n"
            "  fork waits for join: its output buffer of 2 tiles is full; join has no room in the "
            "16 tiles of its operand 0\n"
            "cure: set input_buf_min_size_tiles to 62 for operand 0 of join, which reads fork; it "
            "has 16\n");
}

// The join's 16 tiles and the fork's own 2 must hold every slice.
TEST_P(Deadlocks, BeginExactlyWhereTheShortPathIsFull) {
  for (int count = 2; count < 40; ++count) {
    TimedNetlist small = reduce_and_join(count, 3);
    const std::optional<Deadlock> deadlock = deadlock_of(small);
    ASSERT_EQ(deadlock.has_value(), count > 18) << count;
    if (!deadlock) continue;
    ASSERT_EQ(deadlock->cures.size(), 1U);
    EXPECT_EQ(deadlock->cures[0].needed, count - 2);
    small.op("join").operands[0].buffer_tiles = count - 2;
    EXPECT_FALSE(deadlock_of(small)) << count;
    small.op("join").operands[0].buffer_tiles = count - 3;
    EXPECT_TRUE(deadlock_of(small)) << count;
  }
}

TEST_P(Deadlocks, TheForksBufferCountsWhenItsReadersTakeTilesInOrder) {
  TimedNetlist small = reduce_and_join(64, 2);
  small.op("fork").buf_size_mb = 64;
  EXPECT_FALSE(deadlock_of(small));
}

// One reader that reorders makes the packer scatter: half the buffer at a time, to all in step.
TEST_P(Deadlocks, OnlyHalfOfAScatteringForksBufferCounts) {
  TimedNetlist small = reduce_and_join(64, 2);
  small.op("fork").buf_size_mb = 64;
  small.op("wide", OpKind::nop, {with_tms("fork", {Tm::broadcast(Axis::c, 2)})},
           slices(64, {1, 2}));
  small.output("wide");
  const std::optional<Deadlock> deadlock = deadlock_of(small);
  ASSERT_TRUE(deadlock);
  EXPECT_EQ(deadlock->cures.at(0).needed, 32);
}

TEST_P(Deadlocks, NopsOnTheShortPathAddTheirBuffers) {
  for (const int count : {36, 38}) {
    TimedNetlist small = reduce_and_join(count, 2, "relay");
    small.op("relay", OpKind::nop, {{"fork"}}, slices(count));
    // Two input buffers, two output buffers, and the tile that the NOP holds in its registers.
    EXPECT_EQ(deadlock_of(small).has_value(), count > 16 + 16 + 2 + 2 + 1);
  }
}

TEST_P(Deadlocks, AQueueOnTheShortPathCuresIt) {
  TimedNetlist small = reduce_and_join(64, 8, "spill");
  small.queue("spill", slices(64), "fork").entries = 1;
  small.setting("spill").global_rdptr_autoinc = {.literal = 1};
  EXPECT_FALSE(deadlock_of(small));
}

TEST_P(Deadlocks, AQueueThatNothingFreesStopsItsWriterEvenLateInASteadyEpoch) {
  TimedNetlist small = reduce_and_join(64, 100, "spill");
  small.queue("spill", slices(64), "fork").entries = 90;
  const std::optional<Deadlock> deadlock = deadlock_of(small);
  ASSERT_TRUE(deadlock);
  EXPECT_EQ(deadlock->inputs_done, 90);
  EXPECT_NE(deadlock->ring.back().reason.find("without global_rdptr_autoinc"), std::string::npos);
  ASSERT_EQ(deadlock->cures.size(), 1U);
  EXPECT_EQ(describe(deadlock->cures[0]), "give queue spill 100 entries; it has 90");
}

TEST_P(Deadlocks, EveryForkJoinOfAnEpochGetsItsCure) {
  TimedNetlist small = reduce_and_join(64, 2);
  const ChipOp largest = small.op("largest").kind;
  small.op("again", largest, {{"join"}}, slices(1));
  small.op("rejoin", OpKind::add, {with_tms("again", {Tm::broadcast(Axis::z, 64)}), {"join"}},
           slices(64));
  small.output("rejoin");
  const std::optional<Deadlock> deadlock = deadlock_of(small);
  ASSERT_TRUE(deadlock);
  ASSERT_EQ(deadlock->cures.size(), 2U);
  for (const Cure& cure : deadlock->cures) {
    small.op(cure.name).operands[cure.operand].buffer_tiles = static_cast<int>(cure.needed);
  }
  EXPECT_FALSE(deadlock_of(small));
}

TEST_P(Deadlocks, ACureThatOverflowsL1SaysSo) {
  const std::optional<Deadlock> deadlock = deadlock_of(reduce_and_join(1024, 1));
  ASSERT_TRUE(deadlock);
  const Cure& cure = deadlock->cures.at(0);
  EXPECT_GE(cure.l1_shortfall, tile_bytes(DataFormat::Float16_b) * 1022 - target_.core.l1_usable);
  EXPECT_NE(describe(cure).find("DRAM queue"), std::string::npos);
}

// Each core of the join holds its own part, so two cores hold twice as much only if both get tiles.
TEST_P(Deadlocks, BuffersAreCountedForEachCore) {
  const auto join_on = [](Extent grid) {
    TimedNetlist small(1);
    small.queue("in", slices(16, {1, 2}));
    small.op("fork", OpKind::nop, {{"in"}}, slices(16, {1, 2}));
    small.op("largest", chip::Reduce{.dim = Axis::z, .z = 16}, {{"fork"}}, slices(1, {1, 2}));
    small.op("join", OpKind::add, {{"fork"}, with_tms("largest", {Tm::broadcast(Axis::z, 16)})},
             {.grid = grid, .t = 16, .mblock = Extent{1, 2} / grid});
    small.output("join");
    return small;
  };
  EXPECT_TRUE(deadlock_of(join_on({1, 1})));
  EXPECT_FALSE(deadlock_of(join_on({1, 2})));
}

// A fused op sums a row before its first output, while its other operand, the same row, waits.
TEST_P(Deadlocks, AFusedOpCanDeadlockOnItsOwnOperands) {
  constexpr int kWidth = 32;
  TimedNetlist small(1);
  small.queue("in", slices(kWidth));
  small.op("fork", OpKind::nop, {{"in"}}, slices(kWidth));
  const Operand row = with_tms("fork", {Tm::hstack(kWidth)});
  small.op("centre", OpKind::fused_op, {row, row}, slices(1, {1, kWidth}))
      .kind.get<chip::Fused>()
      .id = 0;
  small.output("centre");
  const Register kept{Register::Kind::intermed};
  const SubOp largest{.kind = OpKind::reduce,
                      .operands = {{{Register::Kind::input, 0}}},
                      .output = kept,
                      .attributes = {.m_k = kWidth, .u_kt = 1}};
  const SubOp subtract{
      .kind = OpKind::subtract,
      .operands = {{{Register::Kind::input, 1}}, {kept, {Tm::broadcast(Axis::c, kWidth)}}},
      .output = {Register::Kind::output},
      .mblock = {1, kWidth}};
  small.netlist.fused_ops[0] = {2, 1, {{largest}, {subtract}}};
  const std::optional<Deadlock> deadlock = deadlock_of(small);
  ASSERT_TRUE(deadlock);
  EXPECT_EQ(deadlock->cures.at(0).operand, 1);
  EXPECT_EQ(deadlock->cures.at(0).needed, kWidth - 2);
}

// Operand 1 reaches one column after the other, but operand 0 is multicast to both at once.
TEST_P(Deadlocks, TheCoresOfOneMatmulCanWaitForEachOther) {
  constexpr int kDepth = 64;
  TimedNetlist small(1);
  small.queue("left", slices(1, {1, kDepth}));
  small.queue("right", slices(2, {kDepth, 1}));
  small.op("feed", OpKind::nop, {{"right"}}, slices(2, {kDepth, 1}));
  small
      .op("product", OpKind::matmul, {{"left"}, with_tms("feed", {Tm::hstack(2)})},
          {.grid = {1, 2}})
      .attributes = {.m_k = kDepth, .u_kt = 1};
  small.output("product");
  const std::optional<Deadlock> deadlock = deadlock_of(small);
  ASSERT_TRUE(deadlock);
  ASSERT_EQ(deadlock->ring.size(), 2U);
  EXPECT_EQ(deadlock->ring[0].waits_for, "product");
  EXPECT_NE(describe(*deadlock).find("on core [0, 1] of its grid, needs 1 more tile of operand 1"),
            std::string::npos);
  small.op("feed").buf_size_mb = 4;
  EXPECT_FALSE(deadlock_of(small));
}

TEST_P(Deadlocks, ASparseMatmulWaitsForTheStripsThatItsIndexNames) {
  constexpr int kRows = 40;
  TimedNetlist small(1);
  small.queue("in", slices(kRows));
  small.queue("tiles", slices(1));
  small.queue("index", slices(1)).format = DataFormat::RawUInt32;
  small.op("fork", OpKind::nop, {{"in"}}, slices(kRows));
  small
      .op("pick",
          chip::SparseMatmul{{}, {.num_sparse_tiles = 1, .num_index_tiles = 1, .act_t = kRows}},
          {{"tiles"}, {"fork"}, {"index", DataFormat::RawUInt32}}, slices(kRows))
      .attributes = {.m_k = 1, .u_kt = 1};
  small.op("join", OpKind::add, {{"fork"}, {"pick"}}, slices(kRows));
  small.output("join");
  const auto looking_ahead = [&](int rows) {
    SparseLoad load{kRows, kRows, kRows, {{}}};
    for (int row = 0; row < kRows; ++row) {
      load.last_strips[0].push_back(std::min(row + rows, kRows - 1));
    }
    small.op("pick").kind.get<chip::SparseMatmul>().load = std::make_shared<SparseLoad>(load);
    return small;
  };
  EXPECT_FALSE(deadlock_of(small));
  EXPECT_FALSE(deadlock_of(looking_ahead(17)));
  EXPECT_TRUE(deadlock_of(looking_ahead(18)));
}

TEST_P(Deadlocks, JsonHasTheRingAndNoThroughput) {
  const auto json = simulation_json(simulate(reduce_and_join(64, 2).netlist, target_));
  EXPECT_TRUE(json.at("cycles_per_sample").is_null());
  const auto& ring = json.at("deadlock");
  ASSERT_EQ(ring.size(), 3U);
  for (std::size_t link = 0; link < ring.size(); ++link) {
    EXPECT_EQ(ring[link].at("waits_for"), ring[(link + 1) % ring.size()].at("op"));
  }
  EXPECT_EQ(json.at("cures").at(0).at("input_buf_min_size_tiles"), 62);
}

INSTANTIATE_TEST_SUITE_P(Archs, Deadlocks, testing::ValuesIn(tested_archs()));

}  // namespace
}  // namespace tw::test
