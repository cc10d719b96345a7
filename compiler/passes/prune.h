#pragma once

#include "compiler/graph/graph.h"

namespace tw {

enum class IdleInputs : bool { stay, go };

/// `graph` without the nodes that no output needs.
[[nodiscard]] Graph pruned(Graph graph, IdleInputs inputs = IdleInputs::stay);

/// `graph` in order again, after a pass has appended nodes that earlier ones read.
[[nodiscard]] Graph with_producers_first(Graph graph);

/// Numbers the later holders of a name. Inputs keep theirs.
[[nodiscard]] Graph with_unique_names(Graph graph);

}  // namespace tw
