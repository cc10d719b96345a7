#include "compiler/lowering/ops/long_sums.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/arithmetic.h"

namespace tw::lowering {
namespace {

/// Drift grows with the length of a sum, so it is least when both levels are about as long.
std::int64_t terms_of_a_part(std::int64_t terms, bool drifts) {
  constexpr std::int64_t kMost = 512;
  const auto root = static_cast<std::uint64_t>(std::sqrt(terms));
  return drifts ? std::min(kMost, static_cast<std::int64_t>(std::bit_floor(root))) : kMost;
}

}  // namespace

std::optional<TwoLevels> in_two_levels(const std::vector<Term>& terms, bool drifts) {
  if (std::ssize(terms) <= kLongestSum) return std::nullopt;
  std::vector<std::int64_t> lengths(std::ranges::max(terms, {}, &Term::to).to + 1);
  for (const Term& term : terms) ++lengths[term.to];
  if (std::ranges::max(lengths) <= kLongestSum) return std::nullopt;

  TwoLevels levels{.parts = terms};
  std::ranges::sort(levels.parts);
  for (std::span rest(levels.parts); !rest.empty();) {
    const int to = rest.front().to;
    const std::span sum = rest.first(lengths[to]);
    rest = rest.subspan(sum.size());
    const std::int64_t part = terms_of_a_part(lengths[to], drifts);
    // A mean's parts are means too, but for a power of two.
    const auto count = static_cast<std::uint64_t>(ceil_div(lengths[to], part));
    const float scale =
        std::abs(sum.front().weight) < 1 ? static_cast<float>(std::bit_floor(count)) : 1;
    for (std::int64_t index = 0; index < std::ssize(sum); ++index) {
      if (index % part == 0)
        levels.totals.push_back({to, static_cast<int>(levels.totals.size()), 1 / scale});
      sum[index].to = levels.totals.back().from;
      sum[index].weight *= scale;
    }
  }
  return levels;
}

}  // namespace tw::lowering
