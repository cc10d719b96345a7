#pragma once

#include <optional>
#include <vector>

#include "cost/traffic/edge.h"

namespace tw {

/// Where one pass of a pipe goes.
struct Stop {
  int cell = 0;          ///< Of the edge's scan.
  bool padding = false;  ///< The pass is made of padding, and takes nothing from the source.

  bool operator==(const Stop&) const = default;
};

/// A stack of more slices than the source holds at once. It is built in rounds, one for each
/// window, and each round sends the same pattern of tiles to the next place in the result.
struct StreamedStack {
  Extent rounds;         ///< Down and across, with those of padding.
  Extent padding{0, 0};  ///< The last rounds in each direction.
  bool row_major = false;
  std::optional<EdgeFault> fault;
};

/// Nothing when the source's window holds all that `edge` stacks. The TMs must apply.
[[nodiscard]] std::optional<StreamedStack> streamed_stack(const RoutedEdge& edge);

/// The cycle of stops of the pipe whose first round goes to cell `first` of `grid`.
[[nodiscard]] std::vector<Stop> stops_of(const StreamedStack& stack, Extent grid, int first);

/// How many passes in a row each stop gets, if it is the same for all and no cell comes back
/// later; otherwise 1.
[[nodiscard]] int passes_per_stop(const std::vector<Stop>& stops);

}  // namespace tw
