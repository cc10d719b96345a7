#pragma once

#include <vector>

#include "compiler/budget/knobs.h"
#include "compiler/budget/stages.h"

namespace tw::budget {

struct Probed {
  std::vector<Knob> knobs;
  ErrorSketch own;  ///< With no knob lowered.
};

/// `knobs` with the error of each setting on one `sample`. Each takes up to a run of the model, so
/// in a large one, knobs are bundled until the work is bounded.
[[nodiscard]] Probed probe(std::vector<Knob> knobs, const Start& start, const Stages& stages,
                           const Arrays& sample, const Monitor& monitor);

}  // namespace tw::budget
