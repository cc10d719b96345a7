#pragma once

#include <set>
#include <utility>
#include <vector>

#include "balancer/candidates/links.h"
#include "balancer/search/segment.h"

namespace tw {

/// A candidate for each op of a segment, by its index in that op's list.
using Choice = std::vector<int>;

struct Assignment {
  Choice choice;
  double cost = 0;                ///< A quick forecast of the epoch's cycles.
  std::vector<Extent> nop_grids;  ///< The NOPs that its fork-joins are expected to need.
};

struct BeamSettings {
  double period = 0;  ///< No op may be slower.
  int width = 12;     ///< Partial assignments kept from op to op.
  int options = 14;   ///< Candidates tried for each op.
  /// Positions and candidates that a trial found illegal here.
  const std::set<std::pair<int, int>>* banned = nullptr;
};

/// The most promising assignments that fit the chip's core count, best first. It walks the ops in
/// order and forecasts what a full trial would find: L1, forks, fill, and fork-join buffers.
[[nodiscard]] std::vector<Assignment> assign(const MappingProblem& problem,
                                             const CandidateTable& table, LinkTable& links,
                                             Segment segment, const BeamSettings& settings);

}  // namespace tw
