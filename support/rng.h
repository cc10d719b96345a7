#pragma once

#include <cstdint>

#include "support/hash.h"

namespace tw {

/// SplitMix64 with its own range reduction: standard distributions differ between libraries.
class Rng {
 public:
  explicit constexpr Rng(std::uint64_t seed) : state_(seed) {}

  constexpr std::uint64_t next() { return scramble(state_ += 0x9e3779b97f4a7c15ULL); }
  /// A value in [0, bound).
  constexpr int below(int bound) {
    return static_cast<int>(next() % static_cast<std::uint64_t>(bound));
  }
  /// A value in [low, high].
  constexpr int between(int low, int high) { return low + below(high - low + 1); }
  /// A value in [0, 1).
  constexpr double unit() { return static_cast<double>(next() >> 11U) * 0x1p-53; }

  template <class Range>
  constexpr auto pick(const Range& range) {
    return range.begin()[below(static_cast<int>(range.size()))];
  }

 private:
  std::uint64_t state_;
};

}  // namespace tw
