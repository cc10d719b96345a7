#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "balancer/candidates/candidate_table.h"

namespace tw {

/// Consecutive ops of an order, which may become an epoch.
using Segment = std::span<const NodeId>;

/// Digests a segment op by op. Segments with equal digests are alike in their ops and in how those
/// connect, so what suits one suits the other.
class SegmentSignature {
 public:
  SegmentSignature(const MappingProblem& problem, const CandidateTable& table)
      : problem_(problem), table_(table) {}

  /// Appends an op and returns the digest so far.
  std::uint64_t extend(NodeId id);

 private:
  const MappingProblem& problem_;
  const CandidateTable& table_;
  std::vector<NodeId> ops_;
  std::uint64_t digest_ = 0;
};

[[nodiscard]] std::uint64_t signature_of(const MappingProblem& problem, const CandidateTable& table,
                                         Segment segment);

/// `plan`, made for a segment with the same signature as `segment`, on the ops of `segment`.
[[nodiscard]] EpochPlan transplanted(const EpochPlan& plan, Segment segment);

/// The position of `id` in `segment`, or -1.
[[nodiscard]] int position_in(Segment segment, NodeId id);

}  // namespace tw
