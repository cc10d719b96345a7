#pragma once

#include "compiler/lowering/draft.h"

namespace tw::lowering {

/// Lets ops do what their only reader does, where the kernel can for next to nothing: a matmul adds
/// a bias, and most ops apply a ReLU. A matmul that is only read in separate ranges of columns
/// becomes one for each range.
void absorb_readers(Draft& draft);

}  // namespace tw::lowering
