#pragma once

#include <string>
#include <unordered_map>

#include "balancer/search/segment_graph.h"

namespace tw {

/// One way to rewrite the ops, made ready for the search. Its parts point at each other.
struct Variant {
  /// Throws Refusal if some op has no candidate.
  Variant(Dataflow ops, const Platform& target, int microbatch, const Overrides& overrides,
          const Tuning& tuning, KnownCandidates& known, int threads, const Monitor& monitor);
  Variant(const Variant&) = delete;
  Variant& operator=(const Variant&) = delete;
  ~Variant() = default;

  /// For each op, and each that it has absorbed: the period of its epoch on the expected path.
  [[nodiscard]] std::unordered_map<std::string, double> expected_periods() const;

  Dataflow dataflow;
  MappingProblem problem;
  std::vector<OpOrder> orders;
  CandidateTable table;
  Staircases staircases;
  SegmentGraph segments;
  SegmentGraph::Path expected;
};

}  // namespace tw
