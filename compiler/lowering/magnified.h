#pragma once

#include <vector>

#include "compiler/graph/graph.h"

namespace tw::lowering {

/// For each node, whether it is on the way to a root, a logarithm or a divisor. Those magnify the
/// small elements that a block format would lose beside large ones, as in a sum of squares.
[[nodiscard]] std::vector<bool> magnified_values(const Graph& graph);

}  // namespace tw::lowering
