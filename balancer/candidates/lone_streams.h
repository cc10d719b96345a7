#pragma once

#include <vector>

#include "balancer/candidates/candidate.h"
#include "balancer/candidates/problem.h"

namespace tw {

/// Gives `candidate` its reads and its pace, from the streams that it has whatever its neighbours
/// are. `alone` is op `id` in an epoch of its own. `repeated` says of each operand whether every
/// slice reads the same tiles.
void price_streams(const MappingProblem& problem, NodeId id, const EpochOp& alone,
                   const std::vector<bool>& repeated, Candidate& candidate);

}  // namespace tw
