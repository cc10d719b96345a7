#pragma once

#include "netlist/epochs.h"
#include "support/error.h"

namespace tw {

/// Whether an op agrees with what it reads and writes, in shape, format and tile size. Its
/// `op_problems` must leave its values defined, and its neighbours' sizes must be positive.
[[nodiscard]] Problems agreement_problems(const EpochOp& whole);

}  // namespace tw
