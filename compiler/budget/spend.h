#pragma once

#include "compiler/budget/stages.h"

namespace tw {

/// The fastest mapping found whose error on the calibration samples is within `options.budget`.
/// Throws Refusal, with the least error that it reached, if there is none.
[[nodiscard]] Compiled spend_budget(const CompileOptions& options, const Platform& target,
                                    const Monitor& monitor, const budget::Stages& stages);

}  // namespace tw
