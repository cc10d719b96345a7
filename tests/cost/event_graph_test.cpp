#include "cost/stalls/event_graph.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "support/arithmetic.h"
#include "support/rng.h"

namespace tw {
namespace {

struct Arc {
  int waiter = 0;
  EventGraph::Moment awaited;
};

/// The least whole period that every ring keeps to, by listing them all; nothing for a deadlock.
std::optional<std::int64_t> period_by_enumeration(const std::vector<Arc>& arcs, int events) {
  std::int64_t period = 0;
  bool deadlock = false;
  std::vector<bool> on_path(events);
  const std::function<void(int, int, std::int64_t, std::int64_t)> extend =
      [&](int start, int event, std::int64_t delay, std::int64_t inputs) {
        on_path[event] = true;
        for (const auto& [waiter, awaited] : arcs) {
          if (waiter != event) continue;
          const std::int64_t total = delay + awaited.delay.count;
          const std::int64_t back = inputs + awaited.inputs_back;
          if (awaited.event == start && back == 0) deadlock = true;
          if (awaited.event == start && back > 0) period = std::max(period, ceil_div(total, back));
          if (!on_path[awaited.event]) extend(start, awaited.event, total, back);
        }
        on_path[event] = false;
      };
  for (int start = 0; start < events; ++start) extend(start, start, 0, 0);
  return deadlock ? std::nullopt : std::optional(period);
}

TEST(EventGraph, AgreesWithListingEveryRing) {
  int deadlocks = 0;
  int live = 0;
  for (int seed = 0; seed < 500; ++seed) {
    Rng rng(seed);
    const int events = rng.between(2, 7);
    EventGraph graph;
    graph.add_events(events);
    std::vector<Arc> arcs;
    for (int count = rng.between(events, 2 * events); count > 0; --count) {
      arcs.push_back({rng.below(events), {rng.below(events), rng.below(4), {rng.between(1, 99)}}});
      graph.add_wait(arcs.back().waiter, arcs.back().awaited);
    }

    const std::optional<std::int64_t> period = period_by_enumeration(arcs, events);
    const std::optional<EventGraph::Ring> deadlock = graph.find_deadlock();
    ASSERT_EQ(deadlock.has_value(), !period) << seed;
    ++(deadlock ? deadlocks : live);
    if (deadlock) {
      EXPECT_EQ(deadlock->inputs_back, 0) << seed;
      continue;
    }
    if (*period == 0) continue;  // It has no ring.
    const std::optional<EventGraph::Ring> slow = graph.find_slow_ring({*period - 1});
    ASSERT_TRUE(slow) << seed;
    EXPECT_EQ(ceil_div(slow->delay.count, slow->inputs_back), *period) << seed;
    EXPECT_FALSE(graph.find_slow_ring({*period})) << seed;
  }
  EXPECT_GT(deadlocks, 50);
  EXPECT_GT(live, 50);
}

}  // namespace
}  // namespace tw
