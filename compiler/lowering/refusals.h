#pragma once

#include "compiler/graph/graph.h"
#include "compiler/lowering/facts.h"
#include "support/error.h"

namespace tw::lowering {

/// Every reason why `graph` cannot be lowered that shows without trying.
[[nodiscard]] Problems reasons_to_refuse(const Graph& graph, const Facts& facts,
                                         const Precision& precision);

}  // namespace tw::lowering
