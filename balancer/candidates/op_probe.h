#pragma once

#include <memory>
#include <vector>

#include "netlist/epoch.h"
#include "ir/mapping/configure.h"

namespace tw {

/// One configured op on its own, reading every operand from a queue, so that the netlist's rules
/// and costs can judge it.
class OpProbe {
 public:
  /// Null when the op has no encoding under `config`.
  [[nodiscard]] static std::unique_ptr<OpProbe> make(const Dataflow& dataflow,
                                                     const std::vector<Readers>& readers, NodeId id,
                                                     const OpConfig& config, const Target& target,
                                                     int microbatch);
  OpProbe(const OpProbe&) = delete;
  OpProbe& operator=(const OpProbe&) = delete;
  ~OpProbe() = default;

  [[nodiscard]] const EpochOp& resolved() const { return resolved_; }
  [[nodiscard]] const SparseLoad* sparse_load() const {
    return configured_.op.is_sparse() ? &configured_.sparse_load : nullptr;
  }

  /// Makes the netlist's operand `operand` read `source` through `tms`.
  void connect(int operand, Source source, Tms tms);

 private:
  explicit OpProbe(ConfiguredOp configured) : configured_(std::move(configured)) {}

  ConfiguredOp configured_;
  OpGraph graph_;
  std::vector<Queue> queues_;
  EpochOp resolved_;
};

}  // namespace tw
