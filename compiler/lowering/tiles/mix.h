#pragma once

#include <vector>

#include "compiler/lowering/builder.h"

namespace tw::lowering {

/// Adds `weight` times row (or column) `from` to row (or column) `to`.
struct Term {
  int to = 0;
  int from = 0;
  float weight = 1;

  auto operator<=>(const Term&) const = default;
};

/// A linear map of whole rows or whole columns. It is the only way to move data within a tile.
struct Mix {
  Axis along = Axis::r;
  /// The terms describe one slice, and all slices are treated alike. Otherwise they count through
  /// the slices laid end to end.
  bool per_slice = false;
  std::vector<Term> terms;
  TileShape result;  ///< What no term reaches is zero.
};

/// Multiplies by the map's matrix, as a sparse or a dense constant, whichever is less work.
[[nodiscard]] Edge mixed(Builder& builder, const Edge& operand, Mix mix);

}  // namespace tw::lowering
