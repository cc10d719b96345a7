#include "balancer/buffering/buffer_epoch.h"

#include <gtest/gtest.h>

#include "analysis/simulator/simulate.h"
#include "backends/platform.h"
#include "balancer/buffering/instructions.h"
#include "balancer/buffering/notes.h"
#include "balancer/buffering/prefetch.h"
#include "balancer/buffering/sturdy_pages.h"
#include "helpers/environment.h"
#include "placer/place.h"
#include "random_epoch.h"

namespace tw {
namespace {

/// One epoch on one chip, with the simulator as its judge.
struct Bench {
  Bench(const Dataflow& dataflow, Platform chip, int microbatch)
      : target(std::move(chip)),
        readers(readers_of(dataflow)),
        context{{&dataflow, &readers, &target, microbatch}, &routes} {}

  [[nodiscard]] Simulation simulated(const EpochPlan& plan) const {
    const Package package = emit(*context.dataflow, {context.microbatch, {plan}}, target);
    const Netlist placed = with_layout(package.netlist, place(package.netlist, target));
    return simulate(placed, target, {.find_cures = false});
  }
  [[nodiscard]] std::vector<BufferNote> notes(const Trial& trial) const {
    return buffer_notes(*context.dataflow, {context.microbatch, {trial.plan}});
  }

  Platform target;
  RouteCache routes;
  std::vector<Readers> readers;
  TrialContext context;
};

TEST(BufferEpoch, RandomPlansNeverDeadlockAndManyWouldHave) {
  for (const std::string& arch : test::tested_archs()) {
    int buffered = 0;
    int rescued = 0;
    for (int seed = 0; seed < 60; ++seed) {
      Rng rng(seed);
      const test::RandomForkJoins graph(rng);
      const Bench bench(graph.dataflow(), load_platform(arch), 8);
      const std::optional<Trial> bare = test::random_trial(bench.context, rng);
      if (!bare) continue;
      const std::optional<Trial> trial = buffer_epoch(*bare, bench.context);
      ASSERT_TRUE(trial && trial->legal()) << arch << " seed " << seed;
      EXPECT_FALSE(bench.simulated(trial->plan).deadlock) << arch << " seed " << seed;
      ++buffered;
      rescued += bench.simulated(bare->plan).deadlock ? 1 : 0;
    }
    EXPECT_GT(buffered, 40) << arch;
    EXPECT_GT(rescued, 10) << arch;
  }
}

/// A fork that streams `rows` bands of 16 tiles. Its long branch reads them all before it answers.
struct ColumnPeak {
  explicit ColumnPeak(int rows) {
    fork = build.op("1", OpKind::exp, {{build.input("x", {1, rows, 16})}});
    const NodeId peak = build.reduce("peak", {fork, {Tm::vslice(rows)}}, Axis::c);
    const NodeId top = build.reduce("top", {peak, {Tm::vstack(rows)}}, Axis::r);
    join = build.op("2", OpKind::subtract,
                    {{top, {Tm::broadcast(Axis::c, 16), Tm::broadcast(Axis::r, rows)}}, {fork}});
    build.output(join);
    const OpConfig unary{.operands = {{}}};
    plan.ops = {{fork, {.ublock = {1, 4}, .streaming = {Axis::r, rows}, .operands = {{}}}},
                {peak, unary},
                {top, unary},
                {join, {.ublock = {1, 4}, .streaming = {Axis::r, rows}, .operands = {{}, {}}}}};
  }

  test::DataflowBuilder build;
  NodeId fork = 0;
  NodeId join = 0;
  EpochPlan plan;
};

TEST(BufferEpoch, SpendsL1ThenNopsThenAQueue) {
  struct Case {
    int rows;
    Extent grid;
    std::string_view kind;
  };
  for (const std::string& arch : test::tested_archs()) {
    for (const auto& [rows, grid, kind] :
         {Case{8, {4, 4}, "l1"}, Case{64, {4, 4}, "nop"}, Case{64, {2, 2}, "queue"}}) {
      const ColumnPeak graph(rows);
      const Bench bench(graph.build.dataflow, load_platform(arch, {.grid = grid}), 32);
      ASSERT_TRUE(bench.simulated(graph.plan).deadlock) << arch << ' ' << kind;

      const Trial trial = buffer_epoch(try_plan(graph.plan, bench.context), bench.context).value();
      const std::vector<BufferNote> notes = bench.notes(trial);
      const auto note = std::ranges::find_if(
          notes, [](const BufferNote& note) { return note.from == "1" && note.to == "2"; });
      ASSERT_NE(note, notes.end());
      EXPECT_EQ(std::tie(note->operand, note->kind, note->reason), std::tuple(1, kind, "progress"));

      const Simulation simulation = bench.simulated(trial.plan);
      ASSERT_FALSE(simulation.deadlock) << arch << ' ' << kind;
      EXPECT_LT(simulation.latency.real(), 1.1 * trial.estimate.total().real()) << arch << kind;
    }
  }
}

// The case that broke YOLOv5 in PyBuda.
TEST(BufferEpoch, AQueueUpToANopLeavesOneQueueOnTheJoinsOwnOperand) {
  const ColumnPeak graph(64);
  const Dataflow& dataflow = graph.build.dataflow;
  const Bench bench(dataflow, load_platform(test::tested_archs().front()), 4);
  const Trial first = buffer_epoch(try_plan(graph.plan, bench.context), bench.context).value();
  const auto has_op = [&](const Trial& trial, std::string_view name) {
    const Netlist netlist = emit_epochs({&trial.plan, 1}, bench.context);
    return std::ranges::count(netlist.graphs.front().ops, name, &Op::name) > 0;
  };
  ASSERT_TRUE(has_op(first, "buffer_0_1_2"));

  EdgeBuffers asked;
  const EdgeEnd nop{.nop_edges = edges_through_nop("buffer_0_1_2", dataflow, first.plan)};
  for (const EdgeKey edge : edges_between({{graph.fork}}, nop, dataflow)) {
    merge_buffer(asked, edge, {BufferKind::queue});
  }
  EpochPlan plan = first.plan;
  add_buffers_within(plan, asked, bench.context.microbatch);
  const Trial second = buffer_epoch(try_plan(plan, bench.context), bench.context).value();

  EXPECT_EQ(second.epoch().ops.size(), graph.plan.ops.size());
  const EpochOp& join = second.epoch().ops.back();
  EXPECT_EQ(join.sources[0].queue, nullptr);
  ASSERT_NE(join.sources[1].queue, nullptr);
  EXPECT_EQ(join.sources[1].queue->input, "1");
  EXPECT_FALSE(bench.simulated(second.plan).deadlock);
}

TEST(BufferEpoch, AQueueOnTheLongBranchMakesTheOtherOneShort) {
  test::DataflowBuilder build;
  const NodeId fork = build.op("fork", OpKind::exp, {{build.input("x", {32, 1, 4})}});
  const NodeId side = build.op("side", OpKind::gelu, {{fork}});
  const NodeId join = build.op("join", OpKind::add, {{fork}, {side}});
  build.output(join);
  const Bench bench(build.dataflow, load_platform(test::tested_archs().front()), 4);
  EpochPlan plan{.ops = {{fork, {.operands = {{}}}},
                         {side, {.operands = {{}}}},
                         {join, {.operands = {{}, {}}}}}};
  ASSERT_FALSE(bench.simulated(plan).deadlock);
  add_buffers_within(plan, {{{side, join, 1}, {BufferKind::queue}}}, 4);
  ASSERT_TRUE(bench.simulated(plan).deadlock);

  const Trial trial = buffer_epoch(try_plan(plan, bench.context), bench.context).value();
  EXPECT_EQ(trial.plan.buffers.at({side, join, 1}).kind, BufferKind::queue);
  EXPECT_FALSE(bench.simulated(trial.plan).deadlock);
}

TEST(BufferEpoch, AChainNeedsNothing) {
  test::DataflowBuilder build;
  NodeId last = build.input("x", {4, 2, 8});
  EpochPlan plan;
  for (const char* name : {"a", "b", "c"}) {
    last = build.op(name, OpKind::exp, {{last}});
    plan.ops.push_back({last, {.ublock = {1, 4}, .operands = {{}}}});
  }
  build.output(last);
  const Bench bench(build.dataflow, load_platform(test::tested_archs().front()), 64);
  EXPECT_EQ(buffer_epoch(try_plan(plan, bench.context), bench.context).value().plan, plan);
}

/// The buffers that prefetch gives the two ops of a chain: a reader of DRAM, then a reader of that.
std::vector<int> prefetched_tiles(int slices, int microbatch) {
  test::DataflowBuilder build;
  const NodeId first = build.op("first", OpKind::exp, {{build.input("x", {slices, 2, 4})}});
  const NodeId second = build.op("second", OpKind::exp, {{first}});
  build.output(second);
  const Bench bench(build.dataflow, load_platform(test::tested_archs().front()), microbatch);
  const OpConfig config{.ublock = {1, 4}, .operands = {{}}};
  const Trial trial = with_prefetch(
      try_plan({.ops = {{first, config}, {second, config}}}, bench.context), bench.context);
  EXPECT_TRUE(trial.legal());
  std::vector<int> tiles;
  for (const BufferNote& note : bench.notes(trial)) {
    EXPECT_EQ(note.reason, "prefetch");
    tiles.push_back(note.count);
  }
  return tiles;
}

TEST(Prefetch, HoldsThreeInputsOfAnOpAndOfMemoryOneIn32) {
  EXPECT_EQ(prefetched_tiles(8, 16), (std::vector{64, 3 * 64}));
  EXPECT_EQ(prefetched_tiles(8, 64), (std::vector{2 * 64, 3 * 64}));
  EXPECT_EQ(prefetched_tiles(8, 256), (std::vector{3 * 64, 3 * 64}));
}

TEST(Prefetch, FillsSpareL1WhereOneInputDoesNotFit) {
  const std::vector<int> tiles = prefetched_tiles(1024, 64);
  ASSERT_EQ(tiles.size(), 2);
  const Bytes l1 = load_platform(test::tested_archs().front()).core.l1_usable;
  EXPECT_GT(tile_bytes(DataFormat::Float16_b) * tiles.front(), l1 / 3);
}

TEST(SturdyPages, AForkOfManyShortSlicesSendsSeveralAtOnce) {
  const auto page_buffer = [](OpKind readers, int microbatch) {
    test::DataflowBuilder build;
    const NodeId fork = build.op("fork", OpKind::nop, {{build.input("x", {256, 1, 1})}});
    EpochPlan plan{.ops = {{fork, {.operands = {{}}}}}};
    for (const char* name : {"a", "b", "c", "d", "e", "f"}) {
      plan.ops.push_back({build.op(name, readers, {{fork}}), {.operands = {{}}}});
      build.output(plan.ops.back().node);
    }
    const Bench bench(build.dataflow, load_platform(test::tested_archs().front()), microbatch);
    const Trial trial = with_sturdy_pages(try_plan(plan, bench.context), bench.context);
    EXPECT_TRUE(trial.legal());
    return trial.plan.ops.front().config.buf_size_mb;
  };
  EXPECT_EQ(page_buffer(OpKind::nop, 64), 2 * 16) << "16 tiles fill a stream's window";
  EXPECT_EQ(page_buffer(OpKind::gelu, 64), 2) << "slow readers leave time for every wait";
  EXPECT_EQ(page_buffer(OpKind::nop, 1), 2) << "one input has no pace to keep";
}

TEST(FanOut, TooManyReadersShareATreeOfNops) {
  for (const std::string& arch : test::tested_archs()) {
    test::DataflowBuilder build;
    const NodeId fork = build.op("fork", OpKind::exp, {{build.input("x", {1, 4, 4})}});
    EpochPlan plan{.ops = {{fork, {.operands = {{}}}}}};
    for (int reader = 0; reader < 20; ++reader) {
      const NodeId op = build.op("reader" + std::to_string(reader), OpKind::gelu, {{fork}});
      plan.ops.push_back({op, {.grid = {2, 1}, .operands = {{}}}});
      build.output(op);
    }
    const Bench bench(build.dataflow, load_platform(arch), 4);
    const Trial bare = try_plan(plan, bench.context);
    ASSERT_FALSE(bare.legal());

    const Trial trial =
        buffer_epoch(with_fan_out_trees(bare, bench.context), bench.context).value();
    // 40 streams: two NOPs take 26 of them, which leaves 14 and their own two.
    EXPECT_EQ(trial.epoch().ops.size(), plan.ops.size() + 2) << arch;
    EXPECT_EQ(std::ranges::count(bench.notes(trial), "fan_out", &BufferNote::reason), 13) << arch;
    EXPECT_FALSE(bench.simulated(trial.plan).deadlock) << arch;
  }
}

}  // namespace
}  // namespace tw
