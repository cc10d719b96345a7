#include "compiler/decoder/generate.h"

#include <algorithm>

namespace tw {
namespace {

Tokens sampled(const std::vector<float>& logits, const Sampling& sampling, std::vector<Rng>& rngs) {
  const std::size_t vocabulary = logits.size() / rngs.size();
  Tokens tokens;
  for (Rng& rng : rngs)
    tokens.push_back(
        sample(std::span(logits).subspan(tokens.size() * vocabulary, vocabulary), sampling, rng));
  return tokens;
}

}  // namespace

void generate(Sequences& sequences, const std::vector<Tokens>& prompts,
              const GenerateOptions& options, const std::function<void(const Tokens&)>& on_step) {
  if (options.sampling) check_sampling(*options.sampling);
  if (options.max_new_tokens < 1) return;
  // With a stream for each row, a sequence does not depend on how many stand beside it.
  Rng seeds(options.seed);
  std::vector<Rng> rngs;
  while (rngs.size() < prompts.size()) rngs.emplace_back(seeds.next());

  sequences.start(prompts);
  std::vector<bool> ended(prompts.size());
  for (std::int64_t step = 0; step < options.max_new_tokens && std::ranges::count(ended, false) > 0;
       ++step) {
    Tokens tokens =
        options.sampling ? sampled(sequences.logits(), *options.sampling, rngs) : sequences.best();
    sequences.append(tokens);
    for (std::size_t row = 0; row < tokens.size(); ++row) {
      if (ended[row]) tokens[row] = options.pad_token;
      ended[row] = ended[row] || std::ranges::count(options.end_tokens, tokens[row]) > 0;
    }
    on_step(tokens);
  }
}

}  // namespace tw
