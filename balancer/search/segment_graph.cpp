#include "balancer/search/segment_graph.h"

#include <algorithm>
#include <limits>
#include <unordered_map>
#include <utility>

#include "support/parallel.h"

namespace tw {

SegmentGraph::SegmentGraph(const MappingProblem& problem, const CandidateTable& table,
                           const Staircases& staircases, const std::vector<OpOrder>& orders,
                           int threads)
    : orders_(orders) {
  std::unordered_map<std::uint64_t, int> kind_with;
  /// The kinds that are first met among the segments that start at one place.
  struct NewKinds {
    std::size_t first;
    std::size_t end;
  };
  std::vector<NewKinds> unweighed;
  for (const OpOrder& order : orders) {
    Rows& rows = rows_.emplace_back(order.size());
    for (int begin = 0; std::cmp_less(begin, order.size()); ++begin) {
      std::vector<int>& row = rows[begin];
      SegmentSignature signature(problem, table);
      const std::size_t known = kinds_.size();
      int cores = 0;
      for (int last = begin; std::cmp_less(last, order.size()); ++last) {
        cores += table.of(order[last]).front().cores;
        if (cores > problem.cores() || (last > begin && starts_epoch(problem, order, last))) break;
        const auto [entry, is_new] =
            kind_with.emplace(signature.extend(order[last]), kinds_.size());
        if (is_new) kinds_.push_back({Segment(order).subspan(begin, last + 1 - begin)});
        row.push_back(entry->second);
      }
      if (kinds_.size() > known) unweighed.push_back({known, kinds_.size()});
    }
  }
  parallel_for(unweighed.size(), threads, [&](std::size_t index, int) {
    const auto [first, end] = unweighed[index];
    const std::vector<SegmentWeight> weights =
        prefix_weights(problem, table, staircases, kinds_[end - 1].example);
    for (std::size_t kind = first; kind < end; ++kind)
      kinds_[kind].weight = weights[kinds_[kind].example.size() - 1];
  });
}

SegmentGraph::Path SegmentGraph::path_by(double SegmentWeight::* weight) const {
  std::vector<double> weights;
  for (const Kind& kind : kinds_) weights.push_back(kind.weight.*weight);
  return shortest_path(weights);
}

std::vector<double> SegmentGraph::most_within(std::vector<double> values) const {
  for (const Rows& rows : rows_) {
    for (std::size_t begin = rows.size(); begin-- > 0;) {
      const std::vector<int>& row = rows[begin];
      for (std::size_t last = 1; last < row.size(); ++last) {
        values[row[last]] =
            std::max({values[row[last]], values[row[last - 1]], values[rows[begin + 1][last - 1]]});
      }
    }
  }
  return values;
}

SegmentGraph::Path SegmentGraph::expected_path() const { return path_by(&SegmentWeight::expected); }

Cycles SegmentGraph::bound() const {
  return {static_cast<std::int64_t>(path_by(&SegmentWeight::optimistic).length)};
}

SegmentGraph::Path SegmentGraph::shortest_path(std::span<const double> weights, double toll) const {
  constexpr double kUnreached = std::numeric_limits<double>::infinity();
  Path best{.length = kUnreached};
  // Positions are already in topological order, so one sweep relaxes every edge.
  for (std::size_t index = 0; index < orders_.size(); ++index) {
    const Rows& rows = rows_[index];
    std::vector<double> distance(rows.size() + 1, kUnreached);
    std::vector<std::size_t> previous(rows.size() + 1);
    distance[0] = 0;
    for (std::size_t begin = 0; begin < rows.size(); ++begin) {
      std::size_t end = begin;
      for (const int kind : rows[begin]) {
        const double through = distance[begin] + weights[kind] + toll;
        if (through < distance[++end]) {
          distance[end] = through;
          previous[end] = begin;
        }
      }
    }
    if (distance.back() >= best.length) continue;
    best = {.length = distance.back()};
    for (std::size_t end = rows.size(); end > 0; end = previous[end]) {
      const std::size_t begin = previous[end];
      const std::vector<int>& kinds = rows[begin];
      const std::size_t next = best.steps.empty() ? kinds.size() : best.steps.back().segment.size();
      const std::size_t both = end - begin + next;
      best.steps.push_back({Segment(orders_[index]).subspan(begin, end - begin),
                            kinds[end - begin - 1], both <= kinds.size() ? kinds[both - 1] : -1});
    }
    std::ranges::reverse(best.steps);
  }
  return best;
}

}  // namespace tw
