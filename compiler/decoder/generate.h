#pragma once

#include <functional>
#include <optional>

#include "compiler/decoder/sampling.h"
#include "compiler/decoder/sequences.h"

namespace tw {

struct GenerateOptions {
  std::int64_t max_new_tokens = 1;
  Tokens end_tokens;
  std::int64_t pad_token = 0;        ///< Follows the end of a sequence, while others go on.
  std::optional<Sampling> sampling;  ///< Without it, the choice is greedy.
  std::uint64_t seed = 0;
};

/// Continues `prompts` until each has given an end token, and hands each step's tokens to
/// `on_step`. The caller sees to it that they fit the context.
void generate(Sequences& sequences, const std::vector<Tokens>& prompts,
              const GenerateOptions& options, const std::function<void(const Tokens&)>& on_step);

}  // namespace tw
