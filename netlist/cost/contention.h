#pragma once

#include <span>
#include <vector>

#include "netlist/cost/transfer_time.h"

namespace tw {

/// A part of what a flow moves for one input, spread evenly over a stretch of time.
struct Burst {
  double share = 0;
  double begin = 0;
  double end = 0;
  double cycles = 0;  ///< The least time that it takes, given what moves beside it.
};

/// A flow may fill its reader's buffer before that op starts, and moves the rest as it works.
struct FlowBursts {
  Burst ahead;
  Burst rest;
};

/// Slows the flows of one input that use a link, a channel or a port at the same time.
class Contention {
 public:
  Contention(std::span<const Flow> flows, const Target& target, Placement placement);

  /// Raises each burst's `cycles` to the time that its busiest resource needs for it and for
  /// whatever overlaps it. False when none rose by enough to matter. There is an entry for each
  /// flow.
  bool slow_down(std::span<FlowBursts> bursts) const;

 private:
  struct Load {
    int resource = 0;
    int flow = 0;
    double cycles = 0;
  };

  void add_placed(std::span<const Flow> flows, const Target& target);
  void add_ideal(std::span<const Flow> flows, const Target& target);

  std::vector<Load> loads_;  // Sorted by resource.
};

}  // namespace tw
