#pragma once

#include <vector>

#include "arch/kernels/formula.h"
#include "cost/fill/work_steps.h"

namespace tw {

/// When one core does its work on the first input, as far as that is known.
struct CoreTimes {
  double start = 0;
  std::vector<double> finishes;  ///< Of its sampled steps.
  double first_release = 0;

  /// When it has done `share` of its work. All its steps must be known.
  [[nodiscard]] double at(const WorkSteps& steps, double share) const;
  /// When it is through with the first `count` granules of a lane.
  [[nodiscard]] double freeing(const WorkSteps::Lane& lane, double count) const;
};

}  // namespace tw
