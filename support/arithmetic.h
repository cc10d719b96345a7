#pragma once

#include <concepts>
#include <type_traits>
#include <vector>

namespace tw {

template <std::integral A, std::integral B>
[[nodiscard]] constexpr std::common_type_t<A, B> ceil_div(A value, B divisor) {
  return (value + divisor - 1) / divisor;
}

template <std::integral A, std::integral B>
[[nodiscard]] constexpr std::common_type_t<A, B> round_up(A value, B multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// The divisors of `value`, ascending.
[[nodiscard]] inline std::vector<int> divisors(int value) {
  std::vector<int> found;
  for (int divisor = 1; divisor <= value / divisor; ++divisor) {
    if (value % divisor == 0) found.push_back(divisor);
  }
  for (auto index = found.size(); index-- > 0;) {
    const int partner = value / found[index];
    if (partner != found[index]) found.push_back(partner);
  }
  return found;
}

/// The largest divisor of `value` that is at most `limit`; at least 1.
[[nodiscard]] constexpr int largest_divisor(int value, int limit) {
  while (limit > 1 && value % limit != 0) --limit;
  return limit > 1 ? limit : 1;
}

}  // namespace tw
