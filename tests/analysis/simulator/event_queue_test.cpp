#include "analysis/simulator/event_queue.h"

#include <gtest/gtest.h>

#include <array>
#include <set>
#include <utility>

#include "support/rng.h"

namespace tw::sim {
namespace {

TEST(EventQueue, GivesEventsByTimeAndThenInTheOrderOfTheirComing) {
  for (const double start : {0.0, 0x1p51 - 1e6}) {
    Rng rng(1);
    EventQueue queue;
    std::set<std::pair<double, int>> sorted;
    double now = start;
    for (int step = 0; step < 40'000; ++step) {
      if (sorted.empty() || rng.below(2) == 0) {
        const double scale = rng.pick(std::array{0.25, 0.25, 16.0, 512.0});
        const Event event{now + (rng.below(40) * scale), step};
        queue.push(event);
        sorted.emplace(event.time, step);
      } else {
        const Event event = queue.pop();
        ASSERT_EQ(std::pair(event.time, event.actor), sorted.extract(sorted.begin()).value());
        now = event.time;
      }
      ASSERT_EQ(queue.empty(), sorted.empty());
    }
  }
}

}  // namespace
}  // namespace tw::sim
