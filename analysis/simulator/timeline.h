#pragma once

#include <array>
#include <vector>

#include "analysis/simulator/simulation.h"

namespace tw::sim {

/// The time spent in each Activity.
using ActivityTimes = std::array<double, 3>;

/// Records what one core does, as spans with no gap between them.
class Timeline {
 public:
  /// Activities that alternate faster than `resolution` cycles are gathered into one span each.
  /// Their totals stay exact.
  explicit Timeline(double resolution) : resolution_(resolution) {}

  void add(Activity activity, int input, int operand, double cycles);
  [[nodiscard]] std::vector<Span> finish() &&;

 private:
  void flush();
  void append(Activity activity, double cycles);

  double resolution_;
  ActivityTimes pending_{};
  int input_ = 0;
  int operand_ = -1;
  std::vector<Span> spans_;
};

}  // namespace tw::sim
