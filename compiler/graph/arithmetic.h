#pragma once

#include <cstdint>

#include "compiler/graph/graph.h"

namespace tw {

/// The multiply-adds of one sample's matmuls, convolutions and attention, as the model states them:
/// with no padding, no zeros between groups, and nothing that only moves data.
[[nodiscard]] std::int64_t multiply_adds(const Graph& graph);

}  // namespace tw
