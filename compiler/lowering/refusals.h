#pragma once

#include "compiler/graph/graph.h"
#include "compiler/precision.h"
#include "support/error.h"

namespace tw::lowering {

/// Every reason why `graph` cannot be lowered that shows without trying.
[[nodiscard]] Problems reasons_to_refuse(const Graph& graph, const Precision& precision);

}  // namespace tw::lowering
