#pragma once

#include <vector>

#include "balancer/candidates/candidate_table.h"

namespace tw {

/// Ribbon2's limiter cycles: the kernel, or a transfer that is slower.
[[nodiscard]] double limiter_cycles(const Candidate& candidate, const MappingProblem& problem);

/// The indices of an op's candidates, the one that Ribbon2 likes best at `height` first.
[[nodiscard]] std::vector<int> ribbon_preference(const MappingProblem& problem,
                                                 const CandidateTable& table, NodeId id,
                                                 int height);

}  // namespace tw
