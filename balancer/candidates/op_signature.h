#pragma once

#include <cstdint>

#include "balancer/candidates/problem.h"

namespace tw {

/// Equal for ops that the search cannot tell apart, such as the same op of two layers. Names and
/// the values of constants do not count.
[[nodiscard]] std::uint64_t op_signature(const MappingProblem& problem, NodeId id);

}  // namespace tw
