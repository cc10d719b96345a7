#pragma once

#include <span>
#include <vector>

#include "balancer/candidates/candidate.h"
#include "balancer/candidates/problem.h"
#include "support/monitor.h"

namespace tw {

/// Every op's candidates. Ops that are alike form a class and share one list.
class CandidateTable {
 public:
  /// Throws Refusal, listing every op that has none, with the cause and what would work.
  CandidateTable(const MappingProblem& problem, int threads = 1, const Monitor& monitor = {});

  [[nodiscard]] int class_of(NodeId id) const { return class_of_[id]; }
  [[nodiscard]] int classes() const { return static_cast<int>(lists_.size()); }
  /// By cores, then by pace.
  [[nodiscard]] std::span<const Candidate> of(NodeId id) const { return lists_[class_of_[id]]; }
  [[nodiscard]] std::span<const Candidate> of_class(int index) const { return lists_[index]; }

 private:
  std::vector<int> class_of_;  // -1 for a node that is no op.
  std::vector<std::vector<Candidate>> lists_;
};

}  // namespace tw
