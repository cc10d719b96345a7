#pragma once

#include <limits>
#include <string>
#include <vector>

#include "compiler/graph/graph.h"

namespace tw {

/// Every 16-bit format holds every integer up to this.
inline constexpr double kLargestChipInteger = 256;

/// What is sure of every element of a value, whatever the inputs, if it is a number.
struct Bounds {
  double least = -std::numeric_limits<double>::infinity();
  double most = std::numeric_limits<double>::infinity();
  bool whole = false;  ///< It is an integer or a truth value.

  [[nodiscard]] double magnitude() const { return -least > most ? -least : most; }
  [[nodiscard]] bool may_be_zero() const { return least <= 0 && most >= 0; }
  /// True when the chip holds it without rounding.
  [[nodiscard]] bool is_small_integer() const {
    return whole && magnitude() <= kLargestChipInteger;
  }
};

/// Of an array of numpy's `dtype`.
[[nodiscard]] Bounds bounds_of(const std::string& dtype);

/// For each node.
[[nodiscard]] std::vector<Bounds> bounds_of(const Graph& graph);

/// True when `node` compares an integer input, or its magnitude, with small constants. Rounding
/// carries no integer past those.
[[nodiscard]] bool compares_input_safely(const Graph& graph, const GraphNode& node,
                                         const std::vector<Bounds>& bounds);

}  // namespace tw
