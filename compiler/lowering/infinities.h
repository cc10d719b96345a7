#pragma once

#include <vector>

#include "compiler/graph/graph.h"
#include "compiler/lowering/builder.h"

/// On the chip a huge number stands in for infinity, so that zero times it is zero.
namespace tw::lowering {

/// For each node, whether an infinite constant can show in its result.
[[nodiscard]] std::vector<bool> may_be_infinite(const Graph& graph);

/// For an output: huge numbers overflow to infinity again, and all others stay as they are.
[[nodiscard]] Edge with_infinities_restored(Builder& builder, Edge edge);

}  // namespace tw::lowering
