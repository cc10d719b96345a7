#pragma once

#include <optional>

#include "cost/traffic/edge.h"
#include "ir/epoch.h"
#include "ir/findings.h"

namespace tw::metalium {

/// Refuses what the kernels cannot compute.
void check_op(const EpochOp& op, Findings& findings);

[[nodiscard]] std::optional<EdgeFault> read_fault(const EpochOp& op, int operand);

/// What would overflow a core's tables or counters.
[[nodiscard]] Problems table_problems(const Epoch& epoch, const EpochOp& op);

/// True when `op` has a kernel, so that its steps can be listed.
[[nodiscard]] bool has_kernel(const EpochOp& op);

}  // namespace tw::metalium
