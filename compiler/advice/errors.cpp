#include "compiler/advice/errors.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/budget/calibration.h"
#include "compiler/decoder/sequences.h"

namespace tw {
namespace {

/// Every change is run twice on each, at the speed of the CPU.
constexpr std::int64_t kMostSamples = 4;

Tokens prompt_in(const Arrays& inputs, const ModelSource::Decoder& decoder) {
  const auto found = inputs.find("input_ids");
  const auto* tokens =
      found != inputs.end() ? std::get_if<Array::Integers>(&found->second.values) : nullptr;
  if (tokens != nullptr && !tokens->empty() && !found->second.shape.empty()) {
    Tokens prompt(tokens->begin(), tokens->begin() + found->second.shape.back());
    const auto [least, most] = std::ranges::minmax(prompt);
    if (std::ssize(prompt) <= decoder.context && least >= 0 && most < decoder.vocabulary)
      return prompt;
  }
  throw BadInput({.rule = "bad-argument",
                  .subject = "input_ids",
                  .message = fmt::format("a decoder's error is measured on an array of this name, "
                                         "with a prompt of 1 to {} tokens from 0 to {}",
                                         decoder.context, decoder.vocabulary - 1)});
}

double error_of_logits(const Compiled& compiled, const ModelSource::Decoder& decoder,
                       const Tokens& prompt, RunOptions options) {
  const auto logits = [&](bool exact) {
    options.exact = exact;
    Sequences sequences({compiled.package, compiled.host_ops}, decoder.vocabulary, options);
    sequences.start({prompt});
    return sequences.logits();
  };
  const std::vector<float> rounded = logits(false);
  const std::vector<float> exact = logits(true);
  double gap = 0;
  double size = 0;
  for (std::size_t token = 0; token < exact.size(); ++token) {
    gap += std::pow(double{rounded[token]} - exact[token], 2);
    size += double{exact[token]} * exact[token];
  }
  return gap == 0 ? 0 : std::sqrt(gap / size);
}

}  // namespace

SampledError sampled_error(const Compiled& compiled, const Arrays& inputs, int threads,
                           const Monitor& monitor) {
  if (const auto& decoder = compiled.recipe.source.decoder) {
    const RunOptions options{
        .threads = threads,
        .monitor = monitor,
        .numerics = numerics_of(compiled.target.arch, compiled.target.runtime_kind)};
    return {error_of_logits(compiled, *decoder, prompt_in(inputs, *decoder), options), 1};
  }
  const budget::Calibration samples(inputs, compiled.package.host);
  return {samples.measure(compiled, kMostSamples, threads, monitor).error,
          std::min(kMostSamples, samples.samples())};
}

}  // namespace tw
