#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/graph/bounds.h"

// The integers and truth values that stay on the chip: those that are small, and those that depend
// on activations.

namespace tw::lowering {

/// From `least` to `most`, both included.
struct IndexRange {
  std::int64_t least = 0;
  std::int64_t most = 0;
};

class Integers {
 public:
  /// `graph` and `bounds` must outlive it.
  Integers(const Graph& graph, const std::vector<Bounds>& bounds);

  /// True for an integer, and for what is compared, which may then be rounded only as it is stored.
  [[nodiscard]] bool needs_exactness(ValueId id) const { return needs_exactness_[id]; }

  /// Of an integer: the first node on the way to it that may hold a larger one than the chip can.
  [[nodiscard]] std::optional<ValueId> rounded_at(ValueId id) const { return rounded_at_[id]; }

  /// The values that the indices of `embedding` can take. Nothing if the chip may round them.
  [[nodiscard]] std::optional<IndexRange> index_range(const GraphNode& embedding) const;

 private:
  const Graph& graph_;
  const std::vector<Bounds>& bounds_;
  std::vector<bool> needs_exactness_;
  std::vector<std::optional<ValueId>> rounded_at_;
};

/// True when the `embedding` op can do this lookup. Any other is a matmul by rows of 0 and 1.
[[nodiscard]] bool is_plain_lookup(const Graph& graph, const GraphNode& embedding);

}  // namespace tw::lowering
