#pragma once

#include <vector>

#include "backends/metalium/kernels/tables.h"
#include "ir/epoch.h"

namespace tw::metalium {

/// What an op's compute kernel does to each ublock.
struct StepList {
  std::vector<tables::Step> steps;
  std::vector<int> temporaries;  ///< The tiles of each buffer that the steps use among themselves.
};

[[nodiscard]] tables::Kernel kernel_for(const Op& op);

/// Nothing for an op that is no step.
[[nodiscard]] std::optional<tables::Operation> operation_of(const ChipOp& kind);

/// A tilewise op's whole work, and for any other the functions of its result. `op` must pass
/// `check_op`, but for its count of temporaries.
[[nodiscard]] StepList steps_of(const EpochOp& op);

}  // namespace tw::metalium
