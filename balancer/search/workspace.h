#pragma once

#include <cstdint>
#include <unordered_map>

#include "balancer/candidates/links.h"
#include "balancer/rehearsal.h"
#include "balancer/search/staircase.h"
#include "balancer/trial.h"

namespace tw {

/// What one thread needs to try epochs. Its caches change speed, never answers.
struct Workspace {
  Workspace(const MappingProblem& mapped, const CandidateTable& candidates,
            const Staircases& stairs)
      : problem(mapped), table(candidates), staircases(stairs), links(mapped, candidates) {}

  const MappingProblem& problem;
  const CandidateTable& table;
  const Staircases& staircases;
  LinkTable links;
  RouteCache routes;
  std::unordered_map<std::uint64_t, bool> packings;  ///< Whether grids fit, by their sizes.
  bool larger_overlays = true;
  Rehearsal rehearsal;

  [[nodiscard]] TrialContext context(const EarlierConfigs* earlier) {
    return {problem.context(earlier), &routes, &problem.spots, larger_overlays, &problem.tuning};
  }
};

}  // namespace tw
