#pragma once

#include "arch/target.h"
#include "ir/findings.h"
#include "netlist/epochs.h"

namespace tw {

/// The rules on how an op's number formats go together. It must have the right number of operands.
void check_formats(const EpochOp& whole, const Target& target, Findings& findings);

}  // namespace tw
