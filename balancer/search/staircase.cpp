#include "balancer/search/staircase.h"

#include <algorithm>

namespace tw {
namespace {

template <class Pace>
Staircase staircase_of(std::span<const Candidate> candidates, const Pace& pace_of) {
  Staircase stairs;
  for (const Candidate& candidate : candidates) {
    const double pace = pace_of(candidate);
    if (!stairs.empty() && pace >= stairs.back().pace) continue;
    if (!stairs.empty() && stairs.back().cores == candidate.cores) stairs.pop_back();
    stairs.push_back({candidate.cores, pace, &candidate});
  }
  std::ranges::reverse(stairs);
  return stairs;
}

}  // namespace

double likely_pace(const Candidate& candidate, int most_cores, const MappingProblem& problem) {
  const double share =
      std::min(1.0, 2.0 * candidate.cores / std::min(problem.cores(), 2 * most_cores));
  return std::max(candidate.pace.real(), candidate.constant_reads.real() /
                                             (share * problem.target.dram.bytes_per_cycle()));
}

Staircases::Staircases(const MappingProblem& problem, const CandidateTable& table) {
  for (int index = 0; index < table.classes(); ++index) {
    likely.push_back(staircase_of(table.of_class(index), [&](const Candidate& candidate) {
      return likely_pace(candidate, table.of_class(index).back().cores, problem);
    }));
    optimistic.push_back(staircase_of(
        table.of_class(index), [](const Candidate& candidate) { return candidate.kernel.real(); }));
  }
}

bool PeriodFinder::add(const Staircase& staircase) {
  std::span<const Stair> stairs = staircase;
  period_ = std::max(period_, stairs.front().pace);
  while (stairs.size() > 1 && stairs[1].pace <= period_) stairs = stairs.subspan(1);
  spare_ -= stairs.front().cores;
  if (stairs.size() > 1) next_.emplace(stairs[1].pace, ops_.size());
  ops_.push_back(stairs);
  settle();
  while (spare_ < 0) {
    if (!relax()) return false;
  }
  return true;
}

bool PeriodFinder::relax() {
  if (next_.empty()) return false;
  period_ = next_.top().first;
  settle();
  return true;
}

void PeriodFinder::settle() {
  while (!next_.empty() && next_.top().first <= period_) step_down();
}

void PeriodFinder::step_down() {
  const std::size_t op = next_.top().second;
  next_.pop();
  std::span<const Stair>& stairs = ops_[op];
  spare_ += stairs[0].cores - stairs[1].cores;
  stairs = stairs.subspan(1);
  if (stairs.size() > 1) next_.emplace(stairs[1].pace, op);
}

}  // namespace tw
