#pragma once

#include <span>
#include <vector>

#include "cost/fill/reading_order.h"
#include "ir/ops/sparse_encoding.h"

namespace tw {

/// An op's work on one input, as equal steps of which a few dozen stand for all. Positions are
/// shares of that work.
struct WorkSteps {
  static constexpr int kAnySource = -1;
  static constexpr int kPadding = -2;

  /// Tiles that follow one another from one core of their producer, or one buffer of their queue.
  struct Run {
    int source = 0;
    double produced = 1;  ///< The share of that core's output that holds them.
    double end = 0;       ///< The granules of the operand that have come with them.
  };
  /// What one sampled step needs of an operand.
  struct Need {
    double granules = 0;  ///< All that the op has read by the step's end.
    double since = 0;     ///< Where the op first needs the last of them.
  };
  /// The way of an operand into the cores that read it alike.
  struct Lane {
    int cell = 0;  ///< Of the op's grid: where the tiles go, or where their multicast starts.
    int core = 0;  ///< The last of those cores that is followed.
    std::vector<Need> needs;  ///< For each sampled step.
    std::vector<Run> runs;    ///< One ends wherever a need does.
  };
  /// An operand that moves for every input.
  struct Feed {
    int flow = 0;  ///< An index into the epoch's flows.
    double granules = 1;
    double capacity = 1;  ///< In granules.
    std::vector<Lane> lanes;
    std::vector<int> lane_of_core;
  };

  int cores = 1;  ///< Those that are followed.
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

enum class Cores : std::uint8_t {
  each,
  /// An op's last core stands for all. That is far quicker, and errs on the slow side: along a
  /// chain, the delays of last cores do not really add up.
  last,
};

/// For each op of `epoch`.
[[nodiscard]] std::vector<WorkSteps> work_steps(const Epoch& epoch, std::span<const Flow> flows,
                                                Cores cores, RouteCache& cache);

}  // namespace tw
