#pragma once

#include "compiler/graph/graph.h"
#include "support/monitor.h"

namespace tw {

/// A graph with the same inputs and outputs that computes the same, up to rounding, with less:
/// constants folded, decomposed norms, GELUs and softmaxes whole again, scales and shifts inside
/// weights, inverse reshapes and transposes cancelled, and nothing repeated or unused.
[[nodiscard]] Graph simplified(Graph graph, const Monitor& monitor = {});

}  // namespace tw
