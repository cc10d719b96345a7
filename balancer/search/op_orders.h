#pragma once

#include <vector>

#include "balancer/candidates/problem.h"

namespace tw {

using OpOrder = std::vector<NodeId>;

/// A few different orders of the ops, each with producers first and with the ops that run once
/// ahead of the rest. The first keeps to the model's own order. Ops that are cut into stages
/// by relays have only the order in which they stand.
[[nodiscard]] std::vector<OpOrder> op_orders(const MappingProblem& problem);

/// True when the op at `position` of `order` must be the first of an epoch.
[[nodiscard]] bool starts_epoch(const MappingProblem& problem, const OpOrder& order, int position);

}  // namespace tw
