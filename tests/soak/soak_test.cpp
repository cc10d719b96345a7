#include "soak/soak.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <vector>

#include "helpers/environment.h"
#include "soak/random_graph.h"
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

TEST(Soak, GraphsThatAreProneToStallsKeepTheirEstimate) {
  struct Case {
    const char* arch;
    int seed;
    const char* risk;
  };
  constexpr std::array<Case, 6> kCases{{
      {"grayskull", 1210, "a ublock that spans two producers of a streamed stack"},
      {"grayskull", 1402, "a writer with few tiles under way on a busy PCIe link"},
      {"grayskull", 987, "a fork of many small pages"},
      {"grayskull", 1933, "a first input that waits behind weights"},
      {"wormhole_b0", 830, "a fork whose large page starves its slow reader"},
      {"wormhole_b0", 374, "pages on a link that is nearly full"},
  }};
  for (const auto [arch, seed, risk] : kCases) {
    if (std::ranges::count(test::tested_archs(), arch) == 0) continue;
    const SoakResult result = soak(seed, {arch});
    EXPECT_EQ(result.fault(), "") << risk;
    EXPECT_NEAR(result.simulated_over_estimated, 1, SoakResult::kTimeLimit) << risk;
  }
}

}  // namespace
}  // namespace tw
