#include "analysis/simulator/event_queue.h"

#include <gtest/gtest.h>

#include <set>
#include <tuple>

#include "support/rng.h"

namespace tw::sim {
namespace {

TEST(EventQueue, AgreesWithASortedSet) {
  const auto fields = [](const Event& event) {
    return std::tuple(event.time, event.actor, event.kind, event.tiles);
  };
  Rng rng(1);
  EventQueue queue;
  std::multiset<decltype(fields({}))> sorted;
  for (int step = 0; step < 20'000; ++step) {
    if (sorted.empty() || rng.below(2) == 0) {
      const Event event{rng.below(40) / 4.0, rng.below(3) << 27, Event::Kind(rng.below(3)),
                        static_cast<std::uint32_t>(rng.below(2)) << 31U};
      queue.push(event);
      sorted.insert(fields(event));
    } else {
      ASSERT_EQ(fields(queue.pop()), sorted.extract(sorted.begin()).value());
    }
    ASSERT_EQ(queue.empty(), sorted.empty());
  }
}

}  // namespace
}  // namespace tw::sim
