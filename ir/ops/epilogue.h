#pragma once

#include "ir/dataflow.h"

namespace tw {

/// Makes `op` do the work of `step` on its result on the way out, if its kernel can: a ReLU, a
/// GELU, or adding `bias`. Give that only for a constant whose first row stands for all.
bool absorb_epilogue(Compute& op, const ChipOp& step, const Attributes& attributes,
                     const Edge* bias);

}  // namespace tw
