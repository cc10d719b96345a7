#pragma once

#include "compiler/graph/graph.h"

namespace tw {

/// `graph` with its output `logits` as the outputs `logits.0` and so on, which follow one another.
/// Those past the vocabulary repeat the first.
///
/// If a matmul and at most a bias make the logits, the matmul is cut into pieces, since one row of
/// cores cannot keep every DRAM bank busy. Each feature's mean weight is also taken away. That
/// lowers all logits of a token alike, to where 16 bits tell them apart: GPT-2's lie near -100,
/// where the step is 0.5.
[[nodiscard]] Graph with_head_in_pieces(Graph graph);

/// For so many logits.
[[nodiscard]] ops::PartialArgMax argmax_for(std::int64_t logits);

}  // namespace tw
