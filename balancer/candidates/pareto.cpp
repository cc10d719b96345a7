#include "balancer/candidates/pareto.h"

#include <algorithm>
#include <utility>

namespace tw {
namespace {

Bytes roomy_l1(const Target& target) { return target.core.l1_usable * 2 / 5; }

/// A little time in the kernel may save more in the pipes.
bool spares_reordering(const Candidate& slower, const Candidate& faster) {
  return slower.is_row_major() && !faster.is_row_major() &&
         slower.pace <= faster.pace + (faster.pace / 6);
}

bool dominates(const Candidate& a, const Candidate& b, const Target& target) {
  return (a.cores < b.cores || a.config.grid == b.config.grid) && a.pace <= b.pace &&
         a.l1 <= std::max(b.l1, roomy_l1(target)) && a.constant_reads <= b.constant_reads &&
         (a.is_row_major() || !b.is_row_major() || a.cores < b.cores);
}

}  // namespace

bool leaves_room(const Candidate& candidate, const Target& target) {
  return candidate.l1 <= roomy_l1(target);
}

void add_unless_dominated(std::vector<Candidate>& front, Candidate candidate,
                          const Target& target) {
  // A candidate that reads its weights anew was made only where that can pay, so it stays.
  const auto beats = [&target](const Candidate& a, const Candidate& b) {
    return (a.constant_reads == Bytes{}) == (b.constant_reads == Bytes{}) &&
           dominates(a, b, target);
  };
  if (std::ranges::any_of(front, [&](const Candidate& other) { return beats(other, candidate); }))
    return;
  std::erase_if(front, [&](const Candidate& other) { return beats(candidate, other); });
  front.push_back(std::move(candidate));
}

std::vector<Candidate> best_of(std::vector<Candidate> candidates, const Target& target) {
  std::ranges::stable_sort(candidates, {}, [](const Candidate& candidate) {
    return std::pair(candidate.pace, candidate.l1);
  });
  std::vector<Candidate> kept;
  for (Candidate& candidate : candidates) {
    // A slower one has to free a real share of L1.
    const bool needless = std::ranges::any_of(kept, [&](const Candidate& faster) {
      return (faster.constant_reads == Bytes{}) == (candidate.constant_reads == Bytes{}) &&
             !spares_reordering(candidate, faster) &&
             (leaves_room(faster, target) || faster.l1 - candidate.l1 < target.core.l1_usable / 10);
    });
    if (!needless) kept.push_back(std::move(candidate));
  }
  return kept;
}

}  // namespace tw
