#pragma once

#include <map>
#include <string>

#include "compiler/graph/graph.h"

namespace tw {

/// The greatest magnitudes in a matmul by weights, whatever the model's inputs.
struct ProductRange {
  double operand = 0;
  double sums = 0;  ///< Of its result, and of any part of a sum.
};

/// By their sources, of the matmuls for which norms set a limit.
using ProductRanges = std::map<std::string, ProductRange, std::less<>>;

[[nodiscard]] ProductRanges product_ranges(const Graph& graph);

}  // namespace tw
