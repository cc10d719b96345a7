#pragma once

#include "arch/target.h"
#include "cost/runtime.h"
#include "netlist/epochs.h"
#include "support/error.h"

namespace tw {

/// The rules that one op breaks by its own fields and its fused definition. It reads neither
/// `sources`, `uses` nor `sinks`, and allocates nothing for a legal op: the search calls it often.
[[nodiscard]] Problems op_problems(const EpochOp& whole, const Platform& target);

}  // namespace tw
