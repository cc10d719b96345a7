#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/graph/graph.h"

namespace tw {

struct AttentionLayer {
  float scale = 1;
  float softcap = 0;        ///< As in ops::Attention.
  std::int64_t window = 0;  ///< The latest positions that a token sees, itself among them.
};

/// What a causal language model does to one token, with a gap wherever it attends to the others.
///
/// The graph's inputs are `token` and `position`, and one of its outputs is `logits`. For layer i,
/// the outputs `query.i`, `key.i` and `value.i` lead into the gap, and the input `attended.i`,
/// which stands after them, leads out. Each of those four is `[heads, size]`.
struct TokenModel {
  Graph graph;
  std::vector<AttentionLayer> layers;
};

/// A decoder's two programs. Every name in one starts with the program's and a dot.
inline constexpr const char* kDecode = "decode";
inline constexpr const char* kPrefill = "prefill";

/// The names of their inputs and outputs, after that dot.
namespace decoder_names {

inline constexpr const char* kTokens = "tokens";
inline constexpr const char* kPositions = "positions";
inline constexpr const char* kBlock = "block";
inline constexpr const char* kMask = "mask.";  ///< Followed by its window.
inline constexpr const char* kKeep = "keep.";  ///< Followed by the heads that it is for.
inline constexpr const char* kPut = "put.";
inline constexpr const char* kBest = "best";  ///< Numbered, for each piece of the logits.
inline constexpr const char* kLogits = "logits";

[[nodiscard]] inline std::string numbered(const std::string& name, std::int64_t number) {
  return name + '.' + std::to_string(number);
}

}  // namespace decoder_names
}  // namespace tw
