#pragma once

#include <vector>

#include "balancer/search/segment.h"
#include "balancer/search/staircase.h"

namespace tw {

/// What a segment would cost as an epoch, over one microbatch, judged without realising it.
struct SegmentWeight {
  double optimistic = 0;  ///< Never above the cost of any realisation from the same candidates.
  double expected = 0;
  double period = 0;  ///< That the expected weight assumes.
};

/// The weights of every prefix of `segment`, whose ops must fit the chip at some period.
[[nodiscard]] std::vector<SegmentWeight> prefix_weights(const MappingProblem& problem,
                                                        const CandidateTable& table,
                                                        const Staircases& staircases,
                                                        Segment segment);

}  // namespace tw
