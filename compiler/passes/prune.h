#pragma once

#include "compiler/graph/graph.h"

namespace tw {

/// `graph` without the nodes that no output needs. Inputs stay, read or not.
[[nodiscard]] Graph pruned(Graph graph);

/// Numbers the later holders of a name. Inputs keep theirs.
[[nodiscard]] Graph with_unique_names(Graph graph);

}  // namespace tw
