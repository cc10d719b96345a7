#pragma once

#include <memory>
#include <span>
#include <vector>

#include "balancer/candidates/candidate.h"
#include "balancer/candidates/op_likeness.h"
#include "balancer/candidates/problem.h"
#include "support/monitor.h"

namespace tw {

using CandidateList = std::shared_ptr<const std::vector<Candidate>>;

/// Lists that were made for other versions of the same ops, on the same target and microbatch.
using KnownCandidates = std::vector<std::pair<OpLikeness, CandidateList>>;

/// Every op's candidates. Ops that are alike form a class and share one list.
class CandidateTable {
 public:
  /// Throws Refusal, listing every op that has none, with the cause and what would work.
  /// `known` may be null. It gains the new lists.
  CandidateTable(const MappingProblem& problem, int threads = 1, const Monitor& monitor = {},
                 KnownCandidates* known = nullptr);

  [[nodiscard]] int class_of(NodeId id) const { return class_of_[id]; }
  [[nodiscard]] int classes() const { return static_cast<int>(lists_.size()); }
  /// By cores, then by pace.
  [[nodiscard]] std::span<const Candidate> of(NodeId id) const { return *lists_[class_of_[id]]; }
  [[nodiscard]] std::span<const Candidate> of_class(int index) const { return *lists_[index]; }

 private:
  std::vector<int> class_of_;  // -1 for a node that is no op.
  std::vector<CandidateList> lists_;
};

}  // namespace tw
