#pragma once

#include <vector>

#include "balancer/search/segment.h"

namespace tw {

/// How the ops of a segment connect to each other and to queues.
struct SegmentWiring {
  struct Inner {
    int producer = 0;  ///< A position.
    int operand = 0;
    bool joins =
        false;  ///< Another operand also descends from this producer or from one of its own.
  };
  struct Op {
    std::vector<Inner> inner;
    std::vector<int> queued;  ///< Operands that are not constant and come from a queue.
    int writes = 0;           ///< The queues that it fills.
    int last_reader = -1;     ///< A position.
  };

  SegmentWiring(const MappingProblem& problem, Segment segment);

  std::vector<Op> ops;
  int tile_sizes = 1;  ///< How many different ones the epoch moves.
};

}  // namespace tw
