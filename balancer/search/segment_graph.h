#pragma once

#include <vector>

#include "balancer/search/op_orders.h"
#include "balancer/search/segment_weights.h"

namespace tw {

/// Every segment of some op orders that might fit the chip. Segments that are alike share a kind,
/// so that 24 equal layers have hardly more kinds than one.
class SegmentGraph {
 public:
  struct Kind {
    Segment example;
    SegmentWeight weight;
  };
  struct Step {
    Segment segment;
    int kind = 0;
    int with_next = -1;  ///< The kind of this segment and the next as one, if they might fit.
  };
  struct Path {
    std::vector<Step> steps;
    double length = 0;  ///< Infinite when there is no path.
  };

  /// `orders` must outlive the graph.
  SegmentGraph(const MappingProblem& problem, const CandidateTable& table,
               const Staircases& staircases, const std::vector<OpOrder>& orders, int threads = 1);

  [[nodiscard]] const std::vector<Kind>& kinds() const { return kinds_; }
  /// The cheapest cuts of any order, given a weight for each kind, and a toll for each epoch.
  [[nodiscard]] Path shortest_path(std::span<const double> weights, double toll = 0) const;
  /// For each kind, the greatest of `values`, which are by kind, among the segments within it.
  [[nodiscard]] std::vector<double> most_within(std::vector<double> values) const;
  /// The shortest path by expected weights.
  [[nodiscard]] Path expected_path() const;
  /// The shortest path by optimistic weights, which no realised one beats.
  [[nodiscard]] Cycles bound() const;

 private:
  [[nodiscard]] Path path_by(double SegmentWeight::* weight) const;
  /// For each order and position, the kinds of the segments that start there, shortest first.
  using Rows = std::vector<std::vector<int>>;

  const std::vector<OpOrder>& orders_;
  std::vector<Rows> rows_;
  std::vector<Kind> kinds_;
};

}  // namespace tw
