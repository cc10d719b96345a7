#pragma once

#include <span>

#include "arch/target.h"
#include "ir/dataflow.h"

namespace tw {

/// The definition that computes `steps` on one core of `blocking`. A result goes through dest
/// wherever the next step can take it from there, and otherwise through an intermediate.
[[nodiscard]] FusedOp encode_fused(std::span<const Step> steps, int inputs,
                                   const Blocking& blocking, const Features& features);

}  // namespace tw
