#pragma once

#include <cstdint>

#include "compiler/graph/graph.h"

namespace tw {

/// A small model, the same for one seed everywhere. It is rich in nested and overlapping
/// fork-joins, through matmuls, reductions, transposes, heads, slices and convolutions, and its
/// values stay near 1 for inputs near 1.
[[nodiscard]] Graph random_graph(std::uint64_t seed);

}  // namespace tw
