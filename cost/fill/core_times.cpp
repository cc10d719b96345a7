#include "cost/fill/core_times.h"

#include <algorithm>
#include <span>

namespace tw {

double CoreTimes::at(const WorkSteps& steps, double share) const {
  const std::vector<double>& ends = steps.ends;
  const auto next = std::lower_bound(ends.begin(), ends.end() - 1, share) - ends.begin();
  const double from = next > 0 ? ends[next - 1] : 0;
  const double since = next > 0 ? finishes[next - 1] : start;
  return since + ((finishes[next] - since) * (share - from) / (ends[next] - from));
}

double CoreTimes::freeing(const WorkSteps::Lane& lane, double count) const {
  if (count <= 0 || finishes.empty()) return 0;
  const auto needs = std::span(lane.needs).first(finishes.size());
  const auto next =
      std::ranges::upper_bound(needs, count, {}, &WorkSteps::Need::granules) - needs.begin();
  const double since = next > 0 ? finishes[next - 1] : start;
  if (next == std::ssize(needs)) return since;
  const double before = next > 0 ? needs[next - 1].granules : 0;
  return since + ((finishes[next] - since) * (count - before) / (needs[next].granules - before));
}

}  // namespace tw
