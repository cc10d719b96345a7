#pragma once

#include <optional>
#include <vector>

#include "compiler/graph/graph.h"
#include "compiler/lowering/tiles/tiling.h"

namespace tw::lowering {

/// For a few long vectors: each in a slice of its own, with its elements wrapped over the rows.
/// Nothing unless that at least halves the tiles, for which the length needs a suitable factor.
[[nodiscard]] std::optional<Tiling> wrapped_tiling(const Dims& shape);

/// For each node, true if it is best wrapped: it and all that it meets are elementwise ops, norms,
/// softmaxes and reductions. Any other op wants a vector in one row, and unwrapping costs more
/// than wrapping saves.
[[nodiscard]] std::vector<bool> wrapped_values(const Graph& graph);

}  // namespace tw::lowering
