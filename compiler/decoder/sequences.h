#pragma once

#include <vector>

#include "compiler/host/model.h"

namespace tw {

using Tokens = std::vector<std::int64_t>;

/// A compiled decoder, at work on one batch of sequences.
///
/// All sequences end at the same slot of the caches, so that one pointer serves them: a shorter
/// prompt starts at a later slot. The mask hides what lies before it and after the latest token, so
/// the caches need no clearing.
class Sequences {
 public:
  /// `options` say how to compute, and on which device. Throws BadInput unless `model` is a
  /// decoder.
  Sequences(const Model& model, std::int64_t vocabulary, RunOptions options);

  /// Starts anew from these, of which there are at most as many as the batch has rows. None is
  /// empty.
  void start(const std::vector<Tokens>& prompts);
  /// Appends a token to each sequence.
  void append(const Tokens& tokens);

  // Each of these runs a step of decoding, on the latest tokens.

  /// The likeliest next token of each sequence; of equals, the lowest.
  [[nodiscard]] Tokens best();
  /// `[sequences, vocabulary]`. Each row may be off by a constant.
  [[nodiscard]] std::vector<float> logits();

  /// What the runs have warned of since this was last called.
  [[nodiscard]] Problems take_warnings();

 private:
  [[nodiscard]] Arrays inputs_for(const Model& program, std::int64_t first_slot) const;
  [[nodiscard]] Array input_for(const HostBinding& binding, std::int64_t first_slot) const;
  Arrays run(const Model& program, std::int64_t first_slot);
  /// Its outputs, piece by piece.
  [[nodiscard]] std::vector<Array> step(const Model& program);

  Model prefill_;
  Model greedy_;   // The program kDecode, with only the outputs kBest.
  Model scoring_;  // The same, with only kLogits.
  std::int64_t vocabulary_;
  RunOptions options_;
  std::vector<Tokens> sequences_;
  std::int64_t slots_ = 0;  // The length of the longest.
  Problems warnings_;
};

}  // namespace tw
