#pragma once

#include "compiler/graph/graph.h"

namespace tw {

/// `graph` with the weights behind its output `logits` suited to the chip, if a matmul and at most
/// a bias make it. Neither change alters a probability or the best token.
///
/// Each feature's mean weight is taken away. That lowers all logits of a token alike, to where 16
/// bits tell them apart: GPT-2's lie near -100, where the step is 0.5. Without a bias, copies of
/// the first column also fill the padding, which then needs no mask.
[[nodiscard]] Graph with_head_prepared(Graph graph);

/// For a LaneMax of so many logits.
[[nodiscard]] std::int64_t lanes_for(std::int64_t logits);

}  // namespace tw
