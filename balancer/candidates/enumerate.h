#pragma once

#include <optional>
#include <vector>

#include "balancer/candidates/candidate.h"
#include "balancer/candidates/problem.h"
#include "support/error.h"

namespace tw {

struct Enumeration {
  std::vector<Candidate> candidates;  ///< By cores, then by pace.
  std::optional<Problem> obstacle;    ///< What stopped the attempt that came nearest.
};

/// The ways to run op `id` within `pins` that are legal on their own and that no other way with the
/// same streaming beats on every count.
[[nodiscard]] Enumeration enumerate_candidates(const MappingProblem& problem, NodeId id,
                                               const OpPins& pins);

}  // namespace tw
