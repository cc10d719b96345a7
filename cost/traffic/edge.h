#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "ir/epoch.h"
#include "support/arithmetic.h"

namespace tw {

/// All that decides which tile goes where along an edge. It points into the op or queue at its end.
struct RoutedEdge {
  Blocking source;
  /// The t-slices that the source can send in any order: half an op's buffer, or a queue's entry.
  int window = 1;
  std::span<const Tm> tms;
  Blocking scan;  ///< The order in which the far end takes the tiles.
  int kernel_broadcast = 0;
  bool kernel_broadcast_per_t = false;

  [[nodiscard]] std::int64_t window_tiles() const { return source.block().area() * window; }
  [[nodiscard]] std::uint64_t digest() const;
};

[[nodiscard]] RoutedEdge operand_edge(const EpochOp& consumer, int operand);
[[nodiscard]] RoutedEdge sink_edge(const EpochOp& producer, const Queue& queue);

/// The t-slices in one half of an op's output buffer, or in all of a single buffer.
[[nodiscard]] inline int buffered_slices(const Op& op) {
  return op.buf_size_mb > 1 ? op.buf_size_mb / 2 : 1;
}

/// How many times one input fills that much.
[[nodiscard]] inline int pages_per_input(const Op& op) {
  return ceil_div(op.blocking.t, buffered_slices(op));
}

[[nodiscard]] constexpr bool one_divides_other(std::int64_t a, std::int64_t b) {
  return a % b == 0 || b % a == 0;
}

/// A broken rule, told without names so that equal edges can share it.
struct EdgeFault {
  std::string rule;
  std::string cause;
};

}  // namespace tw
