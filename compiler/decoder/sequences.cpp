#include "compiler/decoder/sequences.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "compiler/decoder/token_model.h"
#include "compiler/graph/dims.h"
#include "compiler/lowering/number_range.h"

namespace tw {
namespace {

[[noreturn]] void fail_as_decoder(std::string subject) {
  throw BadInput({.rule = "bad-binding",
                  .subject = std::move(subject),
                  .message = "this is not as `compile_decoder` leaves it",
                  .remedy = "compile the model again"});
}

Model decode_for(const Model& model, const char* output, std::size_t rank) {
  Model decode = with_only_program(model, kDecode);
  const std::string name = fmt::format("{}.{}", kDecode, output);
  std::vector<HostBinding>& outputs = decode.package.host.outputs;
  std::erase_if(outputs, [&](const HostBinding& binding) { return binding.name != name; });
  if (outputs.size() != 1 || outputs.front().shape.size() != rank) fail_as_decoder(name);
  return decode;
}

}  // namespace

Sequences::Sequences(const Model& model, std::int64_t vocabulary, RunOptions options)
    : prefill_(with_only_program(model, kPrefill)),
      greedy_(decode_for(model, decoder_names::kBest, 3)),
      scoring_(decode_for(model, decoder_names::kLogits, 2)),
      vocabulary_(vocabulary),
      options_(std::move(options)) {
  const HostBinding& logits = scoring_.package.host.outputs.front();
  const Dims& best = greedy_.package.host.outputs.front().shape;
  if (vocabulary < 1 || vocabulary > logits.shape[1] || best[0] != 2 || best[1] != logits.shape[0])
    fail_as_decoder(logits.name);
  options_.keep_state = true;
}

void Sequences::start(const std::vector<Tokens>& prompts) {
  if (prompts.empty() || std::ssize(prompts) > scoring_.package.host.outputs.front().shape[0])
    fail_as_decoder("batch");
  sequences_ = prompts;
  slots_ = std::ssize(std::ranges::max(prompts, {}, &Tokens::size));
  options_.state = {};
  // The first step of decoding takes the last token.
  for (std::int64_t slot = 0; slot + 1 < slots_; slot += ops::kBlockPositions) run(prefill_, slot);
}

void Sequences::append(const Tokens& tokens) {
  ensure(tokens.size() == sequences_.size(), "each sequence takes one token");
  for (std::size_t row = 0; row < tokens.size(); ++row) sequences_[row].push_back(tokens[row]);
  ++slots_;
}

Tokens Sequences::best() {
  const Array array = step(greedy_);
  const auto& values = std::get<Array::Floats>(array.values);
  const std::int64_t lanes = array.shape[2];
  Tokens tokens;
  for (std::int64_t row = 0; row < std::ssize(sequences_); ++row) {
    std::pair<float, std::int64_t> best{kInfinity, 0};
    for (std::int64_t lane = 0; lane < lanes; ++lane) {
      const std::int64_t place = -std::lround(values[((array.shape[1] + row) * lanes) + lane]);
      if (const std::int64_t token = (place * lanes) + lane; token >= 0 && token < vocabulary_)
        best = std::min(best, {-values[(row * lanes) + lane], token});
    }
    tokens.push_back(best.second);
  }
  return tokens;
}

std::vector<float> Sequences::logits() {
  const Array array = step(scoring_);
  std::vector<float> logits;
  for (std::int64_t row = 0; row < std::ssize(sequences_); ++row) {
    const auto first = std::get<Array::Floats>(array.values).begin() + (row * array.shape[1]);
    logits.insert(logits.end(), first, first + vocabulary_);
  }
  return logits;
}

Problems Sequences::take_warnings() { return std::exchange(warnings_, {}); }

Array Sequences::step(const Model& program) {
  Array array = std::move(run(program, slots_ - 1).begin()->second);
  if (std::ranges::all_of(std::get<Array::Floats>(array.values),
                          [](float value) { return std::isfinite(value); }))
    return array;
  Problems causes = take_warnings();
  causes.push_back({.rule = "not-finite",
                    .message = fmt::format("the logits after {} tokens are not finite", slots_)});
  throw Refusal(std::move(causes));
}

Arrays Sequences::run(const Model& program, std::int64_t first_slot) {
  RunResult result = run_model(program, inputs_for(program, first_slot), options_);
  options_.state = std::move(result.state);
  for (Problem& problem : result.warnings) {
    if (std::ranges::count(warnings_, problem) == 0) warnings_.push_back(std::move(problem));
  }
  return std::move(result.outputs);
}

Arrays Sequences::inputs_for(const Model& program, std::int64_t first_slot) const {
  Arrays inputs;
  for (const HostBinding& binding : program.package.host.inputs) {
    if (!binding.computed) inputs[binding.name] = input_for(binding, first_slot);
  }
  return inputs;
}

Array Sequences::input_for(const HostBinding& binding, std::int64_t first_slot) const {
  using namespace decoder_names;
  const std::string_view name = std::string_view(binding.name).substr(binding.name.find('.') + 1);
  const Dims& shape = binding.shape;
  if (name == kBlock) return {{}, "int64", Array::Integers{first_slot / ops::kBlockPositions}};
  if (shape.size() < 2 || element_count(shape) < 1) fail_as_decoder(binding.name);
  // Slots and rows that hold no token of a sequence count as token 0 at position 0.
  const auto position = [&](std::int64_t index) -> std::optional<std::int64_t> {
    const std::int64_t row = index / shape[1];
    const std::int64_t behind = slots_ - first_slot - (index % shape[1]);
    if (row >= std::ssize(sequences_) || behind < 1 || behind > std::ssize(sequences_[row]))
      return std::nullopt;
    return std::ssize(sequences_[row]) - behind;
  };

  if (name == kTokens || name == kPositions) {
    Array::Integers numbers(volume(shape));
    for (std::int64_t index = 0; index < std::ssize(numbers); ++index) {
      if (const auto at = position(index))
        numbers[index] = name == kTokens ? sequences_[index / shape[1]][*at] : *at;
    }
    return {shape, "int64", std::move(numbers)};
  }
  if (name.starts_with(kKeep) || name.starts_with(kPut)) {
    const float chosen = name.starts_with(kPut) ? 1 : 0;
    Array::Floats factors(volume(shape), 1 - chosen);
    const std::int64_t width = volume(shape) / shape[0];
    std::fill_n(factors.begin() + (first_slot % shape[0] * width), width, chosen);
    return {shape, "float32", std::move(factors)};
  }
  std::int64_t window = 0;
  std::from_chars(name.data() + name.find('.') + 1, name.data() + name.size(), window);
  if (!name.starts_with(kMask) || window < 1 || shape.size() != 3 ||
      first_slot + shape[1] > shape[2])
    fail_as_decoder(binding.name);
  Array::Floats mask(volume(shape), -lowering::kHuge);
  for (std::int64_t index = 0; index < shape[0] * shape[1]; ++index) {
    const std::int64_t seen = std::min(window, position(index).value_or(0) + 1);
    std::fill_n(mask.begin() + (index * shape[2]) + first_slot + (index % shape[1]) + 1 - seen,
                seen, 0.0F);
  }
  return {shape, "float32", std::move(mask)};
}

}  // namespace tw
