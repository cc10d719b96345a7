#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "analysis/executor/element_set.h"
#include "analysis/executor/ops/op_call.h"
#include "analysis/executor/trace.h"

namespace tw::executor {

/// For each op, the elements of its result that can change an output. The others are padding, or
/// are masked.
using Influence = std::unordered_map<const Op*, ElementSet>;

/// Watches an exact run, and then works back from the outputs.
class InfluenceFinder {
 public:
  void observe(const OpCall& call, const Value& result);

  /// `wanted` has the elements that the host keeps of some of the values that were observed.
  [[nodiscard]] Influence find(const Trace& trace, std::map<ValueId, ElementSet> wanted) const;

  /// What one op was seen to do, over all its inputs.
  struct Seen {
    ElementSet unmasked;
    /// Of a matmul: a word for each tile along the inner axis of each slice, with a bit for each
    /// position at which a product was not zero.
    std::vector<std::uint32_t> inner;
    /// Of a splice: the operand and the tile that each of its tiles is.
    std::vector<std::pair<int, std::int64_t>> sources;
  };

 private:
  std::unordered_map<const Op*, Seen> seen_;
};

}  // namespace tw::executor
