#pragma once

#include <vector>

#include "compiler/budget/knobs.h"

namespace tw::budget {

struct Forecast {
  Choice choice;
  double error = 0;  ///< If errors added up as they were measured, one at a time.
};

/// Lowers knobs one at a time, always that which saves the most for the error that it adds, until
/// none fits under `most_error`. `own` is the error with no knob lowered. Saved movement counts
/// `movement_weight` times.
[[nodiscard]] Forecast choose(const std::vector<Knob>& knobs, const ErrorSketch& own,
                              double most_error, double movement_weight);

}  // namespace tw::budget
