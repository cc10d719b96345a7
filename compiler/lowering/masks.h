#pragma once

#include <vector>

#include "compiler/graph/bounds.h"
#include "compiler/lowering/number_range.h"

namespace tw::lowering {

/// What masks mean for one Graph node. A mask is a huge or infinite number that makes an element
/// lose; on the chip it has a finite stand-in.
struct Masking {
  /// It lies on a way from an input to an op at which masks have their effect, such as a softmax.
  /// Only the caller knows whether that input holds one.
  bool after_input = false;
  /// Its elements or its padding may hold numbers whose square would overflow.
  bool huge = false;
  /// The magnitudes of the numbers whose stand-ins may show in it: of constants, and of all. 0 if
  /// there are none.
  float replaced_constant = 0;
  float replaced = 0;
};

/// For each node.
[[nodiscard]] std::vector<Masking> masking_of(const Graph& graph, const std::vector<Bounds>& bounds,
                                              const NumberRange& range);

/// False when huge padding passes through `node` without growing, or is dropped by it.
[[nodiscard]] bool could_overflow_padding(const Graph& graph, const GraphNode& node);

}  // namespace tw::lowering
