#include "analysis/simulator/steady_state.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tw::sim {
namespace {

constexpr double kTolerance = 0.005;

}  // namespace

int pace_window(int done, int stride) { return std::max(2, done / 4 / stride) * stride; }

bool is_steady(std::span<const FinishTimes> cores, int input_count, int window, double period) {
  const double expected = period * window;
  // What has finished no longer competes for links, so the pace before then says nothing.
  double last_change = 0;
  for (const FinishTimes& times : cores) {
    if (std::cmp_equal(times.size(), input_count))
      last_change = std::max(last_change, times.back());
  }
  const auto keeps_pace = [&](const FinishTimes& times, int last) {
    return std::abs(times[last] - times[last - window] - expected) <= kTolerance * expected;
  };
  return std::ranges::all_of(cores, [&](const FinishTimes& times) {
    const int last = static_cast<int>(times.size()) - 1;
    return std::cmp_equal(times.size(), input_count) ||
           (last >= 2 * window && times[last - (2 * window)] >= last_change &&
            keeps_pace(times, last) && keeps_pace(times, last - window));
  });
}

bool keeps_time(const FinishTimes& ends, const FinishTimes& other) {
  constexpr std::size_t kLeastInputs = 4;
  if (ends.size() < kLeastInputs || ends.size() > other.size()) return false;
  const auto agree = [](double a, double b) { return std::abs(a - b) <= kTolerance * b; };
  const double then = other[ends.size() - 1];
  return agree(ends.back(), then) && agree(ends.back() - ends.front(), then - other.front());
}

}  // namespace tw::sim
