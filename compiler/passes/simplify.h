#pragma once

#include "compiler/graph/graph.h"
#include "support/monitor.h"

namespace tw {

/// The part of `simplified` that changes no arithmetic: constants are folded, and layout ops merge
/// or move.
[[nodiscard]] Graph tidied(Graph graph, const Monitor& monitor = {});

/// A graph with the same inputs and outputs that computes the same, up to rounding, with less:
/// constants folded, decomposed norms, GELUs and softmaxes whole again, scales and shifts inside
/// weights, inverse reshapes and transposes cancelled, and nothing repeated or unused.
[[nodiscard]] Graph simplified(Graph graph, const Monitor& monitor = {});

}  // namespace tw
