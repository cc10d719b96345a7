#pragma once

#include "ir/findings.h"
#include "netlist/epochs.h"

namespace tw {

/// The rules on tiles smaller than 32x32.
void check_tile_sizes(const EpochOp& whole, Findings& findings);

}  // namespace tw
