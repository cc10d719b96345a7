#pragma once

#include <cstdint>
#include <span>

#include "support/rng.h"

namespace tw {

/// Applied in this order, as in transformers.
struct Sampling {
  double temperature = 1;
  std::int64_t top_k =
      0;             ///< Keeps so many of the likeliest tokens, and their equals; 0 keeps all.
  double top_p = 1;  ///< Keeps the fewest of the likeliest whose probabilities reach this.
};

/// Throws BadInput for a value out of range.
void check_sampling(const Sampling& sampling);

/// Draws a token. The logits are finite.
[[nodiscard]] std::int64_t sample(std::span<const float> logits, const Sampling& sampling,
                                  Rng& rng);

}  // namespace tw
