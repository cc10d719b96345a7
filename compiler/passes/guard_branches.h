#pragma once

#include "compiler/graph/graph.h"

namespace tw {

/// The chip has no select: `where` multiplies each branch by 0 or 1, and zero times NaN is NaN. So
/// each op that could fail in a branch that is not taken gets an operand on which it cannot.
[[nodiscard]] Graph with_branches_guarded(Graph graph);

}  // namespace tw
