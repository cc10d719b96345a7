#pragma once

#include "arch/target.h"
#include "netlist/epoch.h"
#include "ir/findings.h"

namespace tw {

/// The rules on how an op's number formats go together. It must have the right number of operands.
void check_formats(const EpochOp& whole, const Target& target, Findings& findings);

/// Float16 and the block floats that share its exponent width.
[[nodiscard]] bool has_short_exponent(DataFormat format);

}  // namespace tw
