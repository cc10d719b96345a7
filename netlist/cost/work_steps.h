#pragma once

#include <span>
#include <vector>

#include "netlist/cost/flows.h"
#include "netlist/mapping/sparse_encoding.h"

namespace tw {

/// An op's work on one input, as equal steps of which a few dozen stand for all. Positions are
/// shares of that work.
struct WorkSteps {
  /// What one sampled step needs of an operand.
  struct Need {
    double granule = 0;   ///< The last one that it reads, counted from 0.
    double since = 0;     ///< Where the op first needs that granule.
    double produced = 1;  ///< The share of the producer's output that holds it.
  };
  /// An operand that moves for every input.
  struct Feed {
    int flow = 0;  ///< An index into the epoch's flows.
    double granules = 1;
    double capacity = 1;      ///< In granules.
    std::vector<Need> needs;  ///< For each sampled step.
  };

  double step = 1;
  std::vector<double> ends;  ///< Of the sampled steps, ascending. The first and last are there.
  std::vector<Feed> feeds;
  double releases = 1;  ///< The equal parts in which its output leaves.
  double slices = 1;
  /// The share of a slice's work that is done before it begins to leave. 1 unless ublocks leave one
  /// by one.
  double lead = 1;

  /// The work that is done when the first `share` of the output can leave.
  [[nodiscard]] double work_before(double share) const;
};

/// For each op of `epoch`.
[[nodiscard]] std::vector<WorkSteps> work_steps(const Epoch& epoch, std::span<const Flow> flows,
                                                const SparseLoads& sparse);

}  // namespace tw
