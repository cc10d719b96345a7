#pragma once

#include <span>

#include "arch/target.h"
#include "ir/dataflow.h"

namespace tw {

/// The definition that computes `steps` on one core of `blocking`. A result goes through dest
/// wherever the next step can take it from there, and otherwise through an intermediate.
[[nodiscard]] FusedOp encode_fused(std::span<const Step> steps, int inputs,
                                   const Blocking& blocking, const Features& features);

/// True when `step` has one tile column where its op has more.
[[nodiscard]] inline bool is_narrow(const Step& step, std::span<const Step> steps) {
  return step.size.cols < steps.back().size.cols;
}

}  // namespace tw
