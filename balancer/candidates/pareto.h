#pragma once

#include <vector>

#include "arch/target.h"
#include "balancer/candidates/candidate.h"

namespace tw {

/// True when so much L1 is left for pipes and fork-join buffers that using less gains nothing.
[[nodiscard]] bool leaves_room(const Candidate& candidate, const Target& target);

/// Keeps `front` free of candidates that another beats on cores, pace, L1 and DRAM bytes at once.
/// Grids of equal size but different shape do not compete: they pack and connect differently.
void add_unless_dominated(std::vector<Candidate>& front, Candidate candidate, const Target& target);

/// The few worth keeping of candidates that share a grid and a streaming.
[[nodiscard]] std::vector<Candidate> best_of(std::vector<Candidate> candidates,
                                             const Target& target);

}  // namespace tw
