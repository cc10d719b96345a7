#include <gtest/gtest.h>

#include <map>
#include <nlohmann/json.hpp>

#include "analysis/executor/run.h"
#include "analysis/simulator/describe.h"
#include "analysis/simulator/simulate.h"
#include "analysis/simulator/trace.h"
#include "backends/platform.h"
#include "cost/epoch_time.h"
#include "helpers/environment.h"
#include "support/files.h"
#include "support/rng.h"
#include "timed_netlist.h"

namespace tw::test {
namespace {

constexpr Blocking kBlock{.mblock = {4, 2}, .ublock = {2, 4}};

/// A NOP, then `length` exponentials, which are far slower than their transfers.
TimedNetlist chain(int length, int input_count, const Blocking& blocking = kBlock) {
  TimedNetlist small(input_count);
  small.queue("in", blocking);
  small.op("op0", OpKind::nop, {{"in"}}, blocking);
  for (int step = 1; step <= length; ++step) {
    small.op("op" + std::to_string(step), OpKind::exp, {{"op" + std::to_string(step - 1)}},
             blocking);
  }
  small.output("op" + std::to_string(length));
  return small;
}

/// Elementwise ops that each read earlier ones, with differing blocks, buffers and queues.
TimedNetlist random_pipeline(Rng& rng) {
  TimedNetlist small(4 * rng.between(1, 100));
  const auto blocking = [&]() -> Blocking {
    const Extent grid{1, rng.between(1, 2)};
    const Extent ublock{rng.between(1, 2), rng.between(1, 2)};
    return {grid, 2, Extent{4, 4} / (grid * ublock), ublock};
  };
  std::vector<std::string> sources{"in"};
  small.queue("in", blocking());
  for (int count = rng.between(1, 8); count > 0; --count) {
    const std::string name = "op" + std::to_string(count);
    const OpKind kind = rng.pick(std::vector{OpKind::nop, OpKind::exp, OpKind::add});
    std::vector<Operand> operands{{rng.pick(sources)}};
    if (kind == OpKind::add) operands.push_back({rng.pick(sources)});
    small.op(name, kind, operands, blocking()).buf_size_mb = rng.pick(std::vector{1, 2, 4, 8});
    small.output(name);
    sources.push_back(rng.below(4) == 0 ? name + "_out" : name);
  }
  return small;
}

class Timing : public testing::TestWithParam<std::string> {
 protected:
  [[nodiscard]] SimulatedEpoch run(const TimedNetlist& small,
                                   const SimulationOptions& options = {}) const {
    const Simulation simulation = simulate(small.netlist, target_, options);
    EXPECT_FALSE(simulation.deadlock);
    return simulation.epochs.at(0);
  }
  [[nodiscard]] double kernel_of(const TimedNetlist& small, int op) const {
    return kernel_cycles(resolve_epochs(small.netlist)[0].ops[op], target_).real();
  }

  Platform target_ = load_platform(GetParam());
};

TEST_P(Timing, TheSlowestKernelSetsThePaceAndOthersWaitForIt) {
  TimedNetlist small = chain(1, 64);
  small.op("copy", OpKind::nop, {{"op1"}}, kBlock);
  small.output("copy");
  const SimulatedEpoch epoch = run(small);
  EXPECT_NEAR(epoch.period.real(), kernel_of(small, 1), 1);
  EXPECT_EQ(epoch.busiest, "op1");
  EXPECT_NEAR(epoch.ops[1].busy.real(), 64 * kernel_of(small, 1), 64);
  EXPECT_GT(epoch.ops[0].blocked, epoch.ops[0].starved * 10);
  EXPECT_GT(epoch.ops[2].starved, epoch.ops[2].blocked * 10);
}

TEST_P(Timing, TilesInOrderPassAUblockAtATimeAndReorderedOnesWaitForTheBlock) {
  TimedNetlist small = chain(4, 1);
  const double kernel = kernel_of(small, 1);
  EXPECT_LT(run(small).pipeline.real(), 1.7 * kernel);
  small.op("op2").blocking.order = small.op("op4").blocking.order = UblockOrder::c;
  EXPECT_GT(run(small).pipeline.real(), 4 * kernel);
}

TEST_P(Timing, ASingleOutputBufferCannotBeFilledWhileItIsScattered) {
  TimedNetlist small = chain(2, 32);
  small.op("op2").blocking.order = UblockOrder::c;
  const double double_buffered = run(small).period.real();
  small.op("op1").buf_size_mb = 1;
  EXPECT_GT(run(small).period.real(), 1.4 * double_buffered);
}

TEST_P(Timing, CoresThatTakeTurnsKeepEachProducerFromItsFirstTileToItsLast) {
  target_.noc.gather = {1};
  target_.firmware.window = target_.firmware.gather_source = 0;
  const auto period = [&](Extent ublock) {
    const Blocking columns{{1, 2}, 4, {1, 1}, {4, 1}};
    TimedNetlist small(32);
    small.queue("in", columns);
    small.op("a", OpKind::nop, {{"in"}}, columns);
    small.op("b", OpKind::nop, {with_tms("a", {Tm::vstack(4)})},
             {{4, 1}, 1, Extent{4, 2} / ublock, ublock});
    small.output("b");
    return run(small).period.real();
  };
  const double turn = 8 * tile_bytes(DataFormat::Float16_b).real();
  EXPECT_NEAR(period({4, 1}), 4 * turn / 2, 0.1 * turn);
  EXPECT_GT(period({4, 2}), 4 * turn * 7 / 8);
}

TEST_P(Timing, ASlowReaderOfAForkWaitsForTheQuickOnesAndTheEstimateKnows) {
  const auto fork = [](int quick_readers) {
    const Blocking whole{.mblock = {8, 8}, .ublock = {1, 1}};
    TimedNetlist small(32);
    small.queue("in", whole);
    small.op("fork", OpKind::nop, {{"in"}}, whole);
    // Taking single tiles out of their order makes its stream slow.
    small.op("slow", OpKind::drainer, {with_tms("fork", {Tm::transpose()})}, whole);
    for (int reader = 0; reader < quick_readers; ++reader) {
      small
          .op("quick" + std::to_string(reader), OpKind::drainer, {{"fork"}},
              {{4, 1}, 1, {2, 8}, {1, 1}})
          .location = {0, 1 + reader};
    }
    return small;
  };
  target_.noc.run_setup = 400;
  target_.firmware.window = 0;
  const double alone = run(fork(0)).period.real();
  const TimedNetlist shared = fork(3);
  const double period = run(shared).period.real();
  EXPECT_GT(period, 1.1 * alone);
  const EpochEstimate estimated = estimate(shared.netlist, target_).epochs.at(0);
  EXPECT_NEAR(estimated.period.real(), period, 0.05 * period);
  EXPECT_EQ(estimated.limiter.text, "fork -> slow");
}

TEST_P(Timing, ReadersOfOneDramChannelShareItsBandwidth) {
  constexpr int kReaders = 6;
  TimedNetlist small(32);
  small.queue("in", kBlock);
  for (int reader = 0; reader < kReaders; ++reader) {
    small.op("drain" + std::to_string(reader), OpKind::drainer, {{"in"}}, kBlock);
  }
  const Bytes bytes = tile_bytes(DataFormat::Float16_b) * kBlock.tiles_per_cell() * kReaders;
  const double expected = target_.dram.channel_bandwidth.time_for(bytes).real();
  const SimulatedEpoch epoch = run(small);
  EXPECT_NEAR(epoch.period.real(), expected, 0.01 * expected);
  EXPECT_TRUE(epoch.busiest.starts_with("DRAM channel 0")) << epoch.busiest;
}

TEST_P(Timing, StreamsThatTogetherFitAChannelKeepTheirRates) {
  target_.noc.stream = {target_.dram.channel_bandwidth.bytes_per_cycle / 4};
  TimedNetlist small(32);
  small.queue("in", kBlock);
  small.op("first", OpKind::drainer, {{"in"}}, kBlock);
  const double alone = run(small).period.real();
  small.op("second", OpKind::nop, {{"in"}}, kBlock);
  small.queue("out", kBlock, "second").allocations[0].channel = 0;
  EXPECT_NEAR(run(small).period.real(), alone, 0.02 * alone);
}

TEST_P(Timing, ANarrowLinkSetsThePace) {
  target_.noc.link = {0.25};
  const Bytes bytes = tile_bytes(DataFormat::Float16_b) * kBlock.tiles_per_cell();
  EXPECT_GE(run(chain(2, 16)).period, target_.noc.link.time_for(bytes));
}

TEST_P(Timing, APrologueIsPaidOnceAndTheSwitchForEachEpoch) {
  TimedNetlist small(16);
  small.queue("in", kBlock);
  small.queue("weights", kBlock).kind = QueueKind::ram;
  small.op("scale", OpKind::multiply, {{"in"}, {"weights"}}, kBlock);
  small.output("scale");
  EXPECT_EQ(run(small).prologue, Cycles{});
  small.setting("weights").prologue = {.literal = 1};
  const Simulation simulation = simulate(small.netlist, target_);
  const SimulatedEpoch& epoch = simulation.epochs[0];
  const Bytes weights = tile_bytes(DataFormat::Float16_b) * kBlock.tiles_per_cell();
  EXPECT_GE(epoch.prologue, target_.dram.channel_bandwidth.time_for(weights));
  EXPECT_DOUBLE_EQ(simulation.cycles_per_sample * 16,
                   (target_.epoch_switch + epoch.prologue + epoch.pipeline).real());
}

// Four stages on one path, and room for about one input on the other: no deadlock, but a stall.
TEST_P(Timing, AShortPathThatCannotCoverTheLongOnesLatencySlowsThePipeline) {
  TimedNetlist small = chain(4, 64);
  small.op("op1").blocking.order = small.op("op3").blocking.order = UblockOrder::c;
  small.op("join", OpKind::add, {{"op0"}, {"op4"}}, kBlock);
  small.output("join");
  const double kernel = kernel_of(small, 1);
  EXPECT_GT(run(small).period.real(), 2 * kernel);
  small.op("join").operands[0].buffer_tiles = 5 * 64;
  EXPECT_NEAR(run(small).period.real(), kernel, 0.01 * kernel);
}

TEST_P(Timing, SkippingSteadyInputsKeepsTheTimeOfSimulatingThemAll) {
  Rng rng(7);
  int skips = 0;
  for (int trial = 0; trial < 100; ++trial) {
    const TimedNetlist small = random_pipeline(rng);
    const Simulation whole = simulate(small.netlist, target_, {.every_input = true});
    const Simulation skipping = simulate(small.netlist, target_);
    ASSERT_EQ(whole.deadlock.has_value(), skipping.deadlock.has_value()) << trial;
    ASSERT_EQ(whole.deadlock.has_value(), first_deadlock(small.netlist, target_).has_value())
        << trial;
    EXPECT_EQ(whole.epochs[0].skipped.count, 0);
    const double expected = whole.epochs[0].pipeline.real();
    EXPECT_NEAR(skipping.epochs[0].pipeline.real(), expected, 0.01 * expected) << trial;
    skips += skipping.epochs[0].skipped.count > 0 ? 1 : 0;
  }
  EXPECT_GT(skips, 30);
}

TEST_P(Timing, ABillionInputsNeedOnlyAFewSimulated) {
  const TimedNetlist small = chain(2, 1'000'000'000);
  const SimulatedEpoch epoch = run(small);
  EXPECT_LT(epoch.input_count - epoch.skipped.count, 1000);
  EXPECT_NEAR(epoch.pipeline.real() / 1e9, kernel_of(small, 1), 1);
}

TEST_P(Timing, RefusesWhatItCannotRouteOrHold) {
  TimedNetlist mismatched = chain(1, 1);
  mismatched.op("op1").blocking.t = 3;
  EXPECT_THROW(static_cast<void>(simulate(mismatched.netlist, target_)), Refusal);
  TimedNetlist huge(1);
  huge.queue("in", slices(1));
  huge.op("sum", OpKind::fused_op, {{"in"}}, slices(1)).kind.get<chip::Fused>().id = 0;
  const SubOp copy{.operands = {{{Register::Kind::input}}}, .mblock = {1, 1}};
  const SubOp endless{.kind = OpKind::reduce, .attributes = {.m_k = 1 << 30, .u_kt = 1}};
  huge.netlist.fused_ops[0] = {1, 1, {{copy}, {endless}}};
  EXPECT_THROW(static_cast<void>(simulate(huge.netlist, target_)), Refusal);
}

TEST_P(Timing, TheTraceHasATrackForEachOpWhoseSpansCoverItsTime) {
  TimedNetlist small = chain(1, 1000);
  small.op("a \"quoted\"\\name\xff", OpKind::nop, {{"op1"}}, kBlock);
  const Simulation simulation = simulate(small.netlist, target_, {.trace = true});
  const std::string path = testing::TempDir() + "simulator_trace_" + GetParam() + ".json";
  write_trace(simulation, path);
  const auto trace = nlohmann::json::parse(read_file(path));
  std::remove(path.c_str());

  std::map<int, std::string> tracks;
  std::map<std::string, std::map<std::string, double>> microseconds;
  std::map<int, double> ends;
  for (const auto& event : trace.at("traceEvents")) {
    const int track = event.at("tid");
    if (event.at("name") == "thread_name") tracks[track] = event.at("args").at("name");
    if (event.at("ph") != "X") continue;
    EXPECT_GE(event.at("ts").get<double>(), ends[track] - 1e-6) << "spans overlap";
    ends[track] = event.at("ts").get<double>() + event.at("dur").get<double>();
    microseconds[tracks.at(track)][event.at("name")] += event.at("dur").get<double>();
  }
  EXPECT_EQ(tracks.size(), 4U);
  const SimulatedEpoch& epoch = simulation.epochs[0];
  EXPECT_GT(epoch.skipped.count, 0);
  const double cycles_in_one = target_.clock_hz / 1e6;
  const double busy = kernel_of(small, 1) * (epoch.input_count - epoch.skipped.count);
  EXPECT_NEAR(microseconds["op1"]["busy"] * cycles_in_one, busy, 0.001 * busy);
  EXPECT_GT(microseconds["op0"]["blocked"], 0);
  EXPECT_GT(microseconds[tracks.rbegin()->second]["starved"], 0);
  EXPECT_NEAR(ends.rbegin()->second * cycles_in_one, epoch.total().real(),
              0.01 * epoch.total().real());
}

INSTANTIATE_TEST_SUITE_P(Archs, Timing, testing::ValuesIn(tested_archs()));

}  // namespace
}  // namespace tw::test
