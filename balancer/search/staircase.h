#pragma once

#include <queue>
#include <span>
#include <utility>
#include <vector>

#include "balancer/candidates/candidate_table.h"

namespace tw {

/// The least pace that one op reaches on a number of cores.
struct Stair {
  int cores = 1;
  double pace = 0;
  const Candidate* candidate = nullptr;
};
/// From the most cores to the fewest, each step slower than the last.
using Staircase = std::vector<Stair>;

/// A candidate's pace if it may have twice its cores' share of the DRAM bandwidth. An op that can
/// use no more than `most_cores` may have all of the bandwidth with those.
[[nodiscard]] double likely_pace(const Candidate& candidate, int most_cores,
                                 const MappingProblem& problem);

/// For each class of ops: by `likely_pace`, and by kernel time alone, which no epoch can beat.
struct Staircases {
  Staircases(const MappingProblem& problem, const CandidateTable& table);

  std::vector<Staircase> likely;
  std::vector<Staircase> optimistic;
};

/// Tracks the shortest period at which a growing set of ops fits a number of cores.
class PeriodFinder {
 public:
  explicit PeriodFinder(int cores) : spare_(cores) {}

  /// False once the ops cannot fit at any period.
  bool add(const Staircase& staircase);
  /// Moves to the next longer period at which the ops need fewer cores. False if there is none.
  bool relax();

  [[nodiscard]] double period() const { return period_; }
  [[nodiscard]] int spare_cores() const { return spare_; }
  [[nodiscard]] const Stair& stair_of(std::size_t op) const { return ops_[op].front(); }

 private:
  void step_down();
  void settle();

  std::vector<std::span<const Stair>> ops_;  // Each op's stair, and those below it.
  using NextPace = std::pair<double, std::size_t>;
  std::priority_queue<NextPace, std::vector<NextPace>, std::greater<>> next_;
  double period_ = 0;
  int spare_;
};

}  // namespace tw
