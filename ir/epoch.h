#pragma once

#include <string>
#include <vector>

#include "ir/op.h"
#include "ir/queue.h"

namespace tw {

/// Where an operand's tiles come from: an op of the same epoch, or a queue.
struct Source {
  const Op* op = nullptr;
  int op_index = -1;  ///< Of `op` in Epoch::ops.
  const Queue* queue = nullptr;
  bool prologue = false;  ///< The queue is loaded into L1 once, before the first input.

  [[nodiscard]] const Blocking& blocking() const {
    return op != nullptr ? op->blocking : queue->blocking;
  }
  [[nodiscard]] DataFormat format() const { return op != nullptr ? op->out_format : queue->format; }
  [[nodiscard]] Extent tile() const { return op != nullptr ? op->tile : queue->tile; }
};

/// One operand of one op in an epoch.
struct Use {
  int op_index = 0;
  int operand = 0;

  friend constexpr auto operator<=>(Use, Use) = default;
};

/// An op with its neighbours.
struct EpochOp {
  const Op* op = nullptr;
  const FusedOp* fused = nullptr;  ///< Set for a `fused_op`.
  const OpGraph* graph = nullptr;
  std::vector<Source> sources;      ///< One for each operand.
  std::vector<Use> uses;            ///< The ops of this epoch that read it.
  std::vector<const Queue*> sinks;  ///< The queues that it writes.
};

/// Everything that runs at once: one graph, or several on different chips. It points into the
/// Netlist or the BuiltEpoch that it was made from.
struct Epoch {
  std::string name;  ///< Of its first graph.
  int input_count = 1;
  std::vector<const OpGraph*> graphs;
  /// Producers come first, also where the edge goes through a queue. A loop through a ram, as
  /// training graphs have, is broken at the ram.
  std::vector<EpochOp> ops;
};

/// The inputs that `op` sees in one run of its epoch; very many if it is in no graph yet.
[[nodiscard]] inline std::int64_t input_count_of(const EpochOp& op) {
  return op.graph != nullptr ? op.graph->input_count : 1 << 20;
}

}  // namespace tw
