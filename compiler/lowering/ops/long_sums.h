#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/lowering/tiles/mix.h"

namespace tw::lowering {

/// Longer sums are made in two levels.
inline constexpr std::int64_t kLongestSum = 1024;

/// One linear map as two: `parts` makes partial sums, and `totals` has one term for each of those.
struct TwoLevels {
  std::vector<Term> parts;
  std::vector<Term> totals;
};

/// A 16-bit sum stops growing once it is some 256 times what is added to it, and the weight of a
/// long mean is below what five exponent bits hold. Nothing if every sum of `terms` is short.
/// With `drifts`, the chip sums in bfloat16.
[[nodiscard]] std::optional<TwoLevels> in_two_levels(const std::vector<Term>& terms, bool drifts);

}  // namespace tw::lowering
