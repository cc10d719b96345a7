#pragma once

#include <map>

#include "ir/op.h"
#include "ir/queue.h"
#include "netlist/program.h"

namespace tw {

/// A Buda netlist. A queue or graph that lists several devices is held as one copy for each.
struct Netlist {
  std::vector<std::string> archs;  ///< Alternatives, in lower case.
  std::vector<Queue> queues;
  std::vector<OpGraph> graphs;
  std::map<int, FusedOp> fused_ops;
  std::vector<Program> programs;

  /// Null unless `op` is a fused op whose id is here.
  [[nodiscard]] const FusedOp* definition_of(const Op& op) const {
    const auto* fused = op.kind.as<chip::Fused>();
    const auto found = fused_ops.find(fused != nullptr ? fused->id.value_or(-1) : -1);
    return found != fused_ops.end() ? &found->second : nullptr;
  }
  /// The largest that an op states; 0 if none does.
  [[nodiscard]] Bytes largest_overlay() const {
    Bytes largest;
    for (const OpGraph& graph : graphs) {
      for (const Op& op : graph.ops) largest = std::max(largest, op.overlay_size);
    }
    return largest;
  }
  bool operator==(const Netlist&) const = default;
};

}  // namespace tw
