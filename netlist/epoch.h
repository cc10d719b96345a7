#pragma once

#include <string>
#include <vector>

#include "netlist/netlist.h"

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

/// An op with its names resolved.
struct EpochOp {
  const Op* op = nullptr;
  const FusedOp* fused = nullptr;  ///< Set for a `fused_op`.
  const OpGraph* graph = nullptr;
  std::vector<Source> sources;      ///< One for each operand.
  std::vector<Use> uses;            ///< The ops of this epoch that read it.
  std::vector<const Queue*> sinks;  ///< The queues that it writes.
};

/// Everything that runs at once: one graph, or several on different chips. It points into the
/// Netlist that it was resolved from.
struct Epoch {
  std::string name;  ///< Of its first graph.
  int input_count = 1;
  std::vector<const OpGraph*> graphs;
  /// Producers come first, also where the edge goes through a queue. A loop through a ram, as
  /// training graphs have, is broken at the ram.
  std::vector<EpochOp> ops;
};

/// The epochs of `netlist`, in the order in which its programs first run them; graphs that no
/// program runs come last. Graphs that are run one after another on different chips share an
/// epoch when `merge_chips` is set, and always when they name each other's ops. Throws Refusal
/// for a name that does not resolve and for a cycle of ops.
[[nodiscard]] std::vector<Epoch> resolve_epochs(const Netlist& netlist, bool merge_chips = true);
std::vector<Epoch> resolve_epochs(Netlist&& netlist, bool merge_chips = true) = delete;

}  // namespace tw
