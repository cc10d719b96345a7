#pragma once

#include "arch/target.h"
#include "netlist/epoch.h"
#include "support/error.h"

namespace tw {

/// The rules that one op breaks by its own fields and its fused definition. It reads neither
/// `sources`, `uses` nor `sinks`, and allocates nothing for a legal op: the search calls it often.
[[nodiscard]] Problems op_problems(const EpochOp& whole, const Target& target);

/// The most tiles that a ublock may have when it accumulates in `acc_format`.
[[nodiscard]] int dest_capacity(DataFormat acc_format, const Target& target);

/// Whether the kernel of `op` can transpose the tiles of this operand.
[[nodiscard]] bool can_transpose(const Op& op, int operand, const Target& target);

}  // namespace tw
