#include "analysis/simulator/timeline.h"

#include <numeric>
#include <utility>

namespace tw::sim {

void Timeline::add(Activity activity, int input, int operand, double cycles) {
  if (cycles <= 0) return;
  if (input != input_ || cycles >= resolution_) flush();
  input_ = input;
  if (activity == Activity::starved) operand_ = operand;
  pending_[static_cast<int>(activity)] += cycles;
  if (std::reduce(pending_.begin(), pending_.end()) >= resolution_) flush();
}

std::vector<Span> Timeline::finish() && {
  flush();
  return std::move(spans_);
}

void Timeline::flush() {
  for (const Activity activity : {Activity::starved, Activity::busy, Activity::blocked}) {
    const double cycles = std::exchange(pending_[static_cast<int>(activity)], 0);
    if (cycles > 0) append(activity, cycles);
  }
}

void Timeline::append(Activity activity, double cycles) {
  const int operand = activity == Activity::starved ? operand_ : -1;
  if (!spans_.empty() && spans_.back().activity == activity && spans_.back().input == input_ &&
      spans_.back().operand == operand) {
    spans_.back().end += cycles;
    return;
  }
  const double begin = spans_.empty() ? 0 : spans_.back().end;
  spans_.push_back({activity, input_, operand, begin, begin + cycles});
}

}  // namespace tw::sim
