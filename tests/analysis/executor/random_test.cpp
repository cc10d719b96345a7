#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "small_netlist.h"

namespace tw::test {
namespace {

constexpr TileShape kWide{1, 2, 8};

/// Layers of `x = (x·w + b) / sqrt(mean((x·w + b)²))`, with a NOP on one side of each square if
/// asked.
SmallNetlist normalised_layers(int layers, bool with_nops) {
  SmallNetlist net;
  net.input("x0", kWide);
  net.stream("x0");
  for (int layer = 0; layer < layers; ++layer) {
    const auto name = [layer](const char* stem) { return stem + std::to_string(layer); };
    net.input(name("w"), {1, 8, 8});
    net.input(name("b"), kWide);
    net.input(name("mean"), {1, 8, 8});
    net.op(name("y"), OpKind::matmul, {name("x"), name("w"), name("b")}, kWide)
        .kind.product()
        ->bias = true;
    if (with_nops) net.op(name("copy"), OpKind::nop, {name("y")}, kWide);
    net.op(name("square"), OpKind::multiply, {name("y"), name(with_nops ? "copy" : "y")}, kWide);
    net.op(name("variance"), OpKind::matmul, {name("square"), name("mean")}, kWide);
    net.op(name("root"), OpKind::sqrt, {name("variance")}, kWide);
    net.op(name("inverse"), OpKind::reciprocal, {name("root")}, kWide);
    net.op("x" + std::to_string(layer + 1), OpKind::multiply, {name("y"), name("inverse")}, kWide);
  }
  net.output("x" + std::to_string(layers), kWide);
  return net;
}

Array random_output(const SmallNetlist& net, std::uint64_t seed, int samples = 1, int threads = 1) {
  return run_random(net.package, seed, samples, {.exact = true, .threads = threads})
      .outputs.at("out");
}

TEST(Random, ADeepNetlistStaysFiniteAndVaried) {
  const Array::Floats values = random_output(normalised_layers(60, false), 1).floats();
  EXPECT_TRUE(std::ranges::all_of(values, [](float value) { return std::abs(value) < 20; }));
  EXPECT_LT(std::ranges::min(values), -1);
  EXPECT_GT(std::ranges::max(values), 1);
}

TEST(Random, ValuesFollowTheSeedButNotTheMapping) {
  const Array plain = random_output(normalised_layers(2, false), 1);
  SmallNetlist remapped = normalised_layers(2, true);
  std::ranges::reverse(remapped.package.netlist.queues);
  for (Queue& queue : remapped.package.netlist.queues) {
    queue.entries = 4;
    queue.blocking.grid = {2, 2};
    queue.blocking.mblock = queue.blocking.mblock / Extent{2, 2};
  }
  EXPECT_EQ(random_output(remapped, 1), plain);
  EXPECT_NE(random_output(remapped, 2), plain);
}

TEST(Random, FurtherSamplesLeaveTheFirstAsItWas) {
  const SmallNetlist net = normalised_layers(1, false);
  const Array three = random_output(net, 1, 3);
  ASSERT_EQ(three.shape[0], 3);
  EXPECT_EQ(at(three, 0, 5, 6), at(random_output(net, 1), 0, 5, 6));
  EXPECT_NE(at(three, 0, 5, 6), at(three, 2, 5, 6));
}

TEST(Random, ThreadsDoNotChangeABit) {
  SmallNetlist net;
  net.input("a", {1, 12, 12});
  net.last_op(OpKind::matmul, {"a", "a"}, {1, 12, 12});
  EXPECT_EQ(random_output(net, 1, 1, 3), random_output(net, 1, 1, 1));
}

TEST(Errors, BlameTheOpWhoseFormatIsCheap) {
  SmallNetlist net;
  net.input("x");
  net.op("fine", OpKind::abs, {"x"});
  net.op("cheap", OpKind::abs, {"fine"}).out_format = DataFormat::Bfp4_b;
  net.last_op(OpKind::nop, {"cheap"});
  const RunResult result = run_random(net.package, 1, 1, {.measure_errors = true});
  const std::vector<OpError>& errors = result.errors;
  ASSERT_EQ(errors.size(), 3U);
  constexpr double kTf32Step = 0x1p-10;
  EXPECT_LT(errors[0].total, kTf32Step);
  EXPECT_EQ(errors[1].op, "cheap");
  EXPECT_GT(errors[1].own, 0.03);
  EXPECT_LT(errors[2].own, kTf32Step);
  EXPECT_NEAR(errors[2].total, errors[1].own, kTf32Step);
  EXPECT_EQ(result.outputs, run_random(net.package, 1, 1).outputs);
}

}  // namespace
}  // namespace tw::test
