#pragma once

#include "compiler/decoder/token_model.h"

namespace tw {

struct DecoderSize {
  std::int64_t batch = 1;
  std::int64_t context = 1;  ///< The most tokens of one sequence.
};

/// Takes one token of each sequence, adds it to the caches, and gives the logits of the next, with
/// a PartialArgMax of each piece of them. The model's head is in pieces.
[[nodiscard]] Graph decode_graph(const TokenModel& model, DecoderSize size);

/// Takes a block of tokens of each sequence, and only adds them to the caches.
[[nodiscard]] Graph prefill_graph(const TokenModel& model, DecoderSize size);

}  // namespace tw
