#pragma once

#include <span>
#include <vector>

#include "cost/fill/intakes.h"

namespace tw {

/// When an op makes the output of the first input.
struct Passage {
  double first = 0;    ///< Its first tiles may leave.
  double written = 0;  ///< It is done, and its last tiles are in every queue that it writes.
};

/// How far the readers of memory run ahead of their ops.
struct Fetching {
  int inputs = 1;
  double pace = 0;  ///< At which the ops would take those inputs.
};

/// For each op, which computes for its `kernels` cycles. A core takes each step as soon as that
/// step's tiles have come, and tiles wait for the links and channels that others have taken.
[[nodiscard]] std::vector<Passage> follow_first_input(std::span<const WorkSteps> steps,
                                                      std::span<const double> kernels,
                                                      const EpochIntakes& traffic,
                                                      Fetching fetching, const Target& target);

}  // namespace tw
