#include <gtest/gtest.h>

#include "analysis/executor/run.h"
#include "analysis/simulator/simulate.h"
#include "backends/platform.h"
#include "helpers/netlist_builder.h"
#include "helpers/thrown.h"
#include "netlist/rules/check.h"
#include "placer/chips/copies.h"
#include "placer/chips/over_chips.h"
#include "placer/chips/pipeline.h"
#include "placer/place.h"
#include "support/rng.h"

namespace tw {
namespace {

constexpr int kMicrobatch = 16;
constexpr int kSide = 8 * kTileSide;
constexpr Blocking kBlocks{{2, 2}, 1, {2, 2}, {2, 2}};

std::vector<float> noise(std::size_t count, Rng& rng) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(rng.unit() - 0.5) / 8;
  return values;
}

/// One layer in each epoch. All of them add an input and share a constant, and the last one also
/// adds what the first made, so that several chips read each kind of queue.
Package layers(const std::string& arch, int count) {
  test::NetlistBuilder builder(arch, kMicrobatch);
  Package package;
  Rng rng(1);
  const auto weight = [&](const std::string& name) {
    builder.weight(name, kBlocks);
    package.constants[name] =
        std::make_shared<Tensor>(Tensor{kBlocks.shape(), noise(std::size_t{kSide} * kSide, rng)});
    return name;
  };
  const auto binding = [](const std::string& name) {
    return HostBinding{
        .name = name, .shape = {1, kSide, kSide}, .queue = name, .extent = {1, kSide, kSide}};
  };
  std::string last = builder.input("x", kBlocks).name;
  builder.input("mask", kBlocks);
  weight("scale");
  for (int layer = 0; layer < count; ++layer) {
    if (layer > 0) builder.next_epoch();
    const std::string number = std::to_string(layer);
    builder.matmul("product" + number, {last, weight("w" + number)}, kBlocks, 8);
    builder.op("scaled" + number, OpKind::multiply, {"product" + number, "scale"}, kBlocks);
    builder.op("sum" + number, OpKind::add, {"scaled" + number, layer + 1 < count ? "mask" : "h0"},
               kBlocks);
    last = builder.store("h" + number).name;
  }
  package.netlist = builder.finish();
  package.host = {{binding("x"), binding("mask")}, {binding(last)}};
  return package;
}

Package placed(Package package, const Platform& target) {
  package.netlist = with_layout(package.netlist, place(package.netlist, target, {.work = 100'000}));
  return package;
}

Arrays outputs_of(const Package& package) {
  constexpr std::int64_t kSamples = 3;
  Rng rng(2);
  Arrays inputs;
  for (const char* name : {"x", "mask"}) {
    inputs[name] = {{kSamples, 1, kSide, kSide}, "float32", noise(kSamples * kSide * kSide, rng)};
  }
  return run(package, inputs, {.exact = true, .threads = 1}).outputs;
}

/// Expects `spread` to be legal, to compute what `original` does and to run as estimated.
Estimate judged(const Package& original, const Package& spread, const Platform& target) {
  const Package result = placed(spread, target);
  for (const Problem& problem : check(result.netlist, target)) ADD_FAILURE() << describe(problem);
  EXPECT_TRUE(outputs_of(result) == outputs_of(placed(original, load_platform(target.arch))));
  Estimate priced = estimate(result.netlist, target);
  const Simulation simulation = simulate(result.netlist, target, {.threads = 1});
  EXPECT_FALSE(simulation.deadlock.has_value());
  EXPECT_NEAR(simulation.cycles_per_sample / priced.cycles_per_sample, 1, 0.15);
  return priced;
}

double on_one_chip(const Package& package, const Platform& target) {
  return estimate(placed(package, target).netlist, target).cycles_per_sample;
}

/// `board`, with so little DRAM that a chip holds `kib` of queues in each channel.
Platform with_small_dram(const std::string& board, int kib) {
  const std::string bytes = std::to_string(kib * 1024);
  return platform_of(parse_target("base: " + board + "\ndram: {channel_bytes: " + bytes +
                                      ", peer_window: [0, " + bytes +
                                      "], reserved_bytes: 0, reserved_bytes_per_worker: 0, "
                                      "reserved_bytes_per_ethernet_core: 0}",
                                  "small.yaml"));
}

TEST(Chips, CopiesDoubleThePaceOfAModelThatFits) {
  for (const char* board : {"n300", "e300"}) {
    const Platform target = load_platform(board);
    const Package original = layers(target.arch, 4);
    const Estimate both = judged(original, over_chips(original, target), target);
    EXPECT_EQ(both.copies, 2);
    EXPECT_NEAR(on_one_chip(original, target) / both.cycles_per_sample, 2, 0.05) << board;
  }
}

TEST(Chips, AChipWithoutPcieKeepsItsOutputInDram) {
  Package package = layers("wormhole_b0", 2);
  package.netlist.queues.back().memory = Memory::host;
  const Netlist netlist = with_copies(package, 2, 1, load_platform("n300")).netlist;
  EXPECT_EQ(std::ranges::find(netlist.queues, "h1", &Queue::name)->memory, Memory::host);
  EXPECT_EQ(std::ranges::find(netlist.queues, "h1_copy1", &Queue::name)->memory, Memory::dram);
}

TEST(Chips, PipelinesKeepTheFunctionAndOverlapEpochs) {
  for (const char* board : {"n300", "e300"}) {
    const Platform target = load_platform(board);
    const Package original = layers(target.arch, 4);
    const double alone = on_one_chip(original, target);
    for (const std::vector<int>& chips : {std::vector{0, 1, 1, 0}, {0, 0, 1, 1}, {1, 1, 1, 0}}) {
      const Estimate pipeline = judged(original, as_pipeline(original, chips, target), target);
      EXPECT_EQ(pipeline.copies, 1);
      EXPECT_LT(pipeline.epochs.size(), 4U);
      // A Grayskull's peer window is one DRAM channel, which then sets the pace.
      if (target.features.ethernet) {
        EXPECT_LT(pipeline.cycles_per_sample, alone);
      }
    }
  }
}

TEST(Chips, AModelTooLargeForOneChipIsSpread) {
  const Package original = layers("wormhole_b0", 120);
  const Platform target = with_small_dram("n300", 4800);
  EXPECT_EQ(test::thrown_by<Refusal>([&] { return placed(original, target); }).front().rule,
            "out-of-memory");
  const Package spread = over_chips(original, target);
  const Package result = placed(spread, target);
  for (const Problem& problem : check(result.netlist, target)) ADD_FAILURE() << describe(problem);
  EXPECT_EQ(estimate(result.netlist, target).copies, 1);
  EXPECT_EQ(test::thrown_by<Refusal>([&] {
              const Platform smaller = with_small_dram("n300", 2000);
              return placed(over_chips(original, smaller), smaller);
            })
                .front()
                .rule,
            "out-of-memory");
}

TEST(Chips, LargerBoardsTakeCopiesPipelinesAndCopiesOfPipelines) {
  const Platform target = load_platform("examples/targets/eight_wormholes.yaml");
  const Package original = layers(target.arch, 4);
  EXPECT_EQ(judged(original, over_chips(original, target), target).copies, 8);
  const Package pairs =
      with_copies(as_pipeline(original, std::vector{0, 1, 1, 0}, target), 4, 2, target);
  EXPECT_EQ(judged(original, pairs, target).copies, 4);
  // Chips 1 and 2 pass on what chip 0 sends to chip 3.
  const Package far_apart = as_pipeline(original, std::vector{0, 0, 3, 3}, target);
  EXPECT_EQ(judged(original, far_apart, target).copies, 1);
  EXPECT_GT(far_apart.netlist.graphs.size(), original.netlist.graphs.size());
}

TEST(Chips, ASlowHostLinkIsNamed) {
  const Platform target = platform_of(parse_target("base: n300\nhost: {gb_per_s: 1}", "slow.yaml"));
  const Package spread = placed(over_chips(layers(target.arch, 4), target), target);
  EXPECT_EQ(estimate(spread.netlist, target).host_limiter, "PCIe into chip 0");
}

}  // namespace
}  // namespace tw
