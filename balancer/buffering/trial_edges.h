#pragma once

#include <optional>

#include "balancer/trial.h"

namespace tw {

/// The original edge that an operand of an emitted op is part of. Nothing for the operand of a
/// fan-out NOP, which several edges share.
[[nodiscard]] std::optional<EdgeKey> original_edge(const Trial& trial, const Dataflow& dataflow,
                                                   Use reader);

/// True for a NOP that buffering put into the epoch.
[[nodiscard]] inline bool is_inserted(const Trial& trial, int op_index) {
  return trial.built->provenance[op_index].buffers.has_value();
}

/// `plan` must hold `node`.
[[nodiscard]] const OpConfig& config_of(const EpochPlan& plan, NodeId node);
[[nodiscard]] OpConfig& config_of(EpochPlan& plan, NodeId node);

}  // namespace tw
