#pragma once

#include "compiler/lowering/facts.h"
#include "support/error.h"

namespace tw::lowering {

/// Where the chip may get an integer or a huge number wrong, whatever the inputs' size.
[[nodiscard]] Problems reasons_to_warn(const Graph& graph, const Facts& facts);

}  // namespace tw::lowering
