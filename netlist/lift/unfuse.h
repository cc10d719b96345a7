#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/dataflow.h"

namespace tw {

/// One node for each distinct step of the fused op `op`, to be appended to `dataflow`; the last is
/// its result. Nothing when what the steps compute depends on the op's grid.
[[nodiscard]] std::optional<std::vector<Node>> unfuse(const Op& op, const FusedOp& definition,
                                                      std::span<const Edge> operands,
                                                      const Dataflow& dataflow);

/// `attributes` without those that follow from blocking.
[[nodiscard]] Attributes without_blocking(Attributes attributes);

}  // namespace tw
