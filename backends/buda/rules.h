#pragma once

#include "cost/runtime.h"

namespace tw::buda {

// Buda's answers to the questions of Runtime that have these names.

void check_op(const EpochOp& op, Findings& findings);
[[nodiscard]] std::optional<EdgeFault> read_fault(const EpochOp& op, int operand,
                                                  RouteCache& cache);
/// A packer multicasts straight into a consumer that it adjoins, and can do so for only one.
[[nodiscard]] Problems placement_problems(const Epoch& epoch, const Target& target);

}  // namespace tw::buda
