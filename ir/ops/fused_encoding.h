#pragma once

#include "arch/target.h"
#include "ir/dataflow.h"

namespace tw {

/// The steps of `op` as one core runs them in `blocking`: with registers, and in a schedule for
/// each sweep. A wide step that feeds a sweep must come straight before it, and feed nothing later.
[[nodiscard]] FusedOp encode_fused(const Dataflow& dataflow, const Compute& op,
                                   const Blocking& blocking, const Target& target);

}  // namespace tw
