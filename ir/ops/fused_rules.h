#pragma once

#include "arch/target.h"
#include "ir/findings.h"

namespace tw {

/// The rules on the steps of `fused`, as `op` runs them. `op` must have the operands that it takes.
void check_fused(const Op& op, const FusedOp& fused, const Target& target, Findings& findings);

}  // namespace tw
