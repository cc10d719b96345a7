#include "compiler/decoder/sequences.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "compiler/decoder/head.h"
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
  std::erase_if(outputs,
                [&](const HostBinding& binding) { return !binding.name.starts_with(name); });
  const auto is_like_first = [&](const HostBinding& each) {
    return each.shape == outputs.front().shape && each.shape.size() == rank;
  };
  if (outputs.empty() || !std::ranges::all_of(outputs, is_like_first)) fail_as_decoder(name);
  return decode;
}

}  // namespace

Sequences::Sequences(const Model& model, std::int64_t vocabulary, RunOptions options)
    : prefill_(with_only_program(model, kPrefill)),
      greedy_(decode_for(model, decoder_names::kBest, 3)),
      scoring_(decode_for(model, decoder_names::kLogits, 2)),
      vocabulary_(vocabulary),
      options_(std::move(options)) {
  const std::vector<HostBinding>& logits = scoring_.package.host.outputs;
  const Dims& best = greedy_.package.host.outputs.front().shape;
  if (vocabulary < 1 || vocabulary > std::ssize(logits) * logits.front().shape[1] ||
      best[0] != logits.front().shape[0] || best[2] != ops::PartialArgMax::kLanes + 1)
    fail_as_decoder(logits.front().name);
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
  constexpr std::int64_t kLanes = ops::PartialArgMax::kLanes;
  const std::int64_t width = scoring_.package.host.outputs.front().shape[1];
  const std::int64_t length = argmax_for(width).length;
  std::vector<std::pair<float, std::int64_t>> least(sequences_.size(), {kInfinity, 0});
  for (std::int64_t first = 0; const Array& piece : step(greedy_)) {
    const std::int64_t runs = piece.shape[1];
    for (std::int64_t run = 0; run < std::ssize(least) * runs; ++run) {
      const float* places = &std::get<Array::Floats>(piece.values)[run * (kLanes + 1)];
      for (std::int64_t lane = 0; lane < kLanes; ++lane) {
        const std::int64_t place = ops::PartialArgMax::kLongestLane - std::lround(places[lane]);
        const std::int64_t token = first + (run % runs * length) + (place * kLanes) + lane;
        if (places[lane] > 0 && token >= 0 && token < vocabulary_)
          least[run / runs] = std::min(least[run / runs], {-places[kLanes], token});
      }
    }
    first += width;
  }
  Tokens tokens;
  for (const auto& [minus_logit, token] : least) {
    ensure(minus_logit < kInfinity, "the chip found no best token");
    tokens.push_back(token);
  }
  return tokens;
}

std::vector<float> Sequences::logits() {
  const std::vector<Array> pieces = step(scoring_);
  std::vector<float> logits;
  for (std::int64_t row = 0; row < std::ssize(sequences_); ++row) {
    for (const Array& piece : pieces) {
      const auto first = std::get<Array::Floats>(piece.values).begin() + (row * piece.shape[1]);
      logits.insert(logits.end(), first, first + piece.shape[1]);
    }
    logits.resize((row + 1) * vocabulary_);
  }
  return logits;
}

Problems Sequences::take_warnings() { return std::exchange(warnings_, {}); }

std::vector<Array> Sequences::step(const Model& program) {
  Arrays outputs = run(program, slots_ - 1);
  std::vector<Array> pieces;
  for (const HostBinding& binding : program.package.host.outputs)
    pieces.push_back(std::move(outputs.at(binding.name)));
  const auto is_finite = [](const Array& piece) {
    return std::ranges::all_of(piece.floats(), [](float value) { return std::isfinite(value); });
  };
  if (std::ranges::all_of(pieces, is_finite)) return pieces;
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
