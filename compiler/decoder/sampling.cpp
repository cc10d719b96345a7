#include "compiler/decoder/sampling.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "support/error.h"

namespace tw {

void check_sampling(const Sampling& sampling) {
  Problems problems;
  const auto require = [&](bool holds, const char* subject, const char* message) {
    if (!holds) problems.push_back({"bad-argument", subject, message});
  };
  require(sampling.temperature > 0 && std::isfinite(sampling.temperature), "temperature",
          "it must be a positive number, or 0 for the greedy choice");
  require(sampling.top_k >= 0, "top_k", "it must be a count of tokens, or 0 for all");
  require(sampling.top_p > 0 && sampling.top_p <= 1, "top_p", "it must be above 0, and at most 1");
  if (!problems.empty()) throw BadInput(std::move(problems));
}

std::int64_t sample(std::span<const float> logits, const Sampling& sampling, Rng& rng) {
  std::vector<std::int64_t> tokens(logits.size());
  std::iota(tokens.begin(), tokens.end(), 0);
  std::ranges::stable_sort(tokens, std::greater(),
                           [&](std::int64_t token) { return logits[token]; });
  const bool limited = sampling.top_k > 0 && sampling.top_k < std::ssize(tokens);
  const float least = logits[limited ? tokens[sampling.top_k - 1] : tokens.back()];

  std::vector<double> totals;
  double total = 0;
  for (const std::int64_t token : tokens) {
    if (logits[token] < least) break;
    totals.push_back(
        total += std::exp((double{logits[token]} - logits[tokens.front()]) / sampling.temperature));
  }
  const auto last = std::ranges::lower_bound(totals, sampling.top_p * total);
  return tokens[std::upper_bound(totals.begin(), last, rng.unit() * *last) - totals.begin()];
}

}  // namespace tw
