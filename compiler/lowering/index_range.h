#pragma once

#include <cstdint>
#include <optional>

#include "compiler/graph/graph.h"

namespace tw::lowering {

/// 16-bit floats hold every integer up to this.
inline constexpr std::int64_t kLargestExactInteger = 256;

/// From `least` to `most`, both included.
struct IndexRange {
  std::int64_t least = 0;
  std::int64_t most = 0;
};

/// The values that the indices of `embedding` can take. Nothing unless they, and all that they are
/// computed from since the last comparison, are small enough for the chip to hold exactly.
[[nodiscard]] std::optional<IndexRange> exact_index_range(const Graph& graph,
                                                          const GraphNode& embedding);

}  // namespace tw::lowering
