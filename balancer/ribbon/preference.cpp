#include "balancer/ribbon/preference.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>
#include <tuple>

#include "balancer/search/staircase.h"

namespace tw {
namespace {

constexpr double kTargetCycles = 95'000;

template <std::size_t Count>
std::ptrdiff_t band_of(double ratio, const std::array<double, Count>& bounds) {
  return std::ranges::count_if(bounds, [ratio](double bound) { return ratio > bound; });
}

/// Ribbon2's comparator as a key: the first field that differs decides, and lower is better.
auto rank_of(const Candidate& candidate, double limiter, int height, bool is_matmul) {
  const Extent grid = candidate.config.grid;
  const double ratio = limiter / kTargetCycles;
  const std::int64_t tiles = candidate.blocking.block().area();
  const std::ptrdiff_t fine_band = band_of(ratio, std::array{0.8, 1.0, 1.2});
  return std::tuple(std::abs(grid.rows - height), grid.rows, ratio > 1, ratio <= 1 ? grid.cols : 0,
                    band_of(ratio, std::array{2.0, 5.0, 10.0, 20.0}),
                    is_matmul && candidate.config.u_kt < 4, candidate.blocking.t > 1 && tiles < 8,
                    fine_band, fine_band == 3 ? limiter : -static_cast<double>(tiles),
                    -candidate.kernel.real() / limiter);
}

}  // namespace

double limiter_cycles(const Candidate& candidate, const MappingProblem& problem) {
  return likely_pace(candidate, problem.cores(), problem);
}

std::vector<int> ribbon_preference(const MappingProblem& problem, const CandidateTable& table,
                                   NodeId id, int height) {
  const std::span<const Candidate> candidates = table.of(id);
  const Compute& op = problem.op(id);
  const bool is_matmul = op.kind == OpKind::matmul;
  // What Ribbon2 prunes goes last, so that it is taken only where nothing else is legal.
  const auto pruned = [&](const Candidate& candidate) {
    const Extent grid = candidate.config.grid;
    if (grid.rows > problem.target.grid.rows || grid.cols > problem.target.grid.cols) return true;
    return op.sparse() ? grid.cols > 1 : is_matmul && candidate.constant_reads > Bytes{};
  };
  std::vector<int> order(candidates.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int index) {
    const Candidate& candidate = candidates[index];
    return std::pair(pruned(candidate),
                     rank_of(candidate, limiter_cycles(candidate, problem), height, is_matmul));
  });
  return order;
}

}  // namespace tw
