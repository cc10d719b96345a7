#include "compiler/soak/soak.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "compiler/soak/random_graph.h"
#include "helpers/environment.h"
#include "support/parallel.h"

namespace tw {
namespace {

/// The first seeds of bench_random_graphs. Sanitizers slow a compile some thirtyfold.
#ifdef __SANITIZE_ADDRESS__
constexpr int kGraphs = 3;
#else
constexpr int kGraphs = 60;
#endif

TEST(RandomGraph, DependsOnItsSeedAlone) {
  EXPECT_EQ(random_graph(7), random_graph(7));
  EXPECT_NE(random_graph(7), random_graph(8));
}

TEST(Soak, RandomGraphsRunRightAndManyNeedTheirBuffers) {
  for (const std::string& arch : test::tested_archs()) {
    std::vector<SoakResult> results(kGraphs);
    parallel_for(kGraphs, 0,
                 [&](std::size_t seed, int /*worker*/) { results[seed] = soak(seed, {arch}); });
    for (int seed = 0; seed < kGraphs; ++seed) {
      EXPECT_EQ(results[seed].fault(), "") << arch << " seed " << seed;
      EXPECT_NEAR(results[seed].simulated_over_estimated, 1, SoakResult::kTimeLimit)
          << arch << " seed " << seed;
    }
    EXPECT_GE(std::ranges::count_if(results, &SoakResult::needs_its_buffers), kGraphs / 5) << arch;
  }
}

}  // namespace
}  // namespace tw
