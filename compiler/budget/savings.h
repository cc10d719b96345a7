#pragma once

#include <vector>

#include "compiler/budget/knobs.h"

namespace tw::budget {

/// `knobs` with what each setting saves in the mapping of `start`, and without the settings that
/// save next to nothing. `accurate` is the model with its tables replaced.
[[nodiscard]] std::vector<Knob> with_savings(std::vector<Knob> knobs, const Start& start,
                                             const Dataflow& accurate, const Monitor& monitor);

/// Raises the savings of the ops that set the pace in `mapping`. Once others are quicker, those are
/// not the ops that did at the start.
void favour_bottlenecks(std::vector<Knob>& knobs, const Dataflow& dataflow,
                        const Compiled& mapping);

}  // namespace tw::budget
