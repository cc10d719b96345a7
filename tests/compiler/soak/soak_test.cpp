#include "compiler/soak/soak.h"

#include <gtest/gtest.h>

#include "compiler/soak/random_graph.h"
#include "helpers/environment.h"

namespace tw {
namespace {

TEST(RandomGraph, DependsOnItsSeedAlone) {
  EXPECT_EQ(random_graph(7), random_graph(7));
  EXPECT_NE(random_graph(7), random_graph(8));
}

// The first seeds of bench_random_graphs.
TEST(Soak, RandomGraphsRunRightAndOnTimeAndManyNeedTheirBuffers) {
  constexpr int kGraphs = 25;
  for (const std::string& arch : test::tested_archs()) {
    int needed = 0;
    for (int seed = 0; seed < kGraphs; ++seed) {
      const SoakResult result = soak(seed, {arch});
      EXPECT_EQ(result.failure(), "") << arch << " seed " << seed;
      needed += result.needs_its_buffers() ? 1 : 0;
    }
    EXPECT_GE(needed, kGraphs / 5) << arch;
  }
}

}  // namespace
}  // namespace tw
