#pragma once

#include <functional>

#include "ir/dataflow.h"

namespace tw::lowering {

/// True for a GELU, tanh or sigmoid, which Buda computes from a table of a few lines.
[[nodiscard]] bool is_table(const Compute& op);

/// `dataflow` with an accurate fused op in the place of each table that `is_kept` does not keep.
/// The op keeps its name and its formats.
[[nodiscard]] Dataflow with_tables_replaced(Dataflow dataflow,
                                            const std::function<bool(const Node&)>& is_kept);

/// Gives the reciprocal of a sum of exponentials the mode of its `exp`. A fused op has one mode for
/// all its steps, so a softmax could not be fused otherwise.
[[nodiscard]] Dataflow with_softmaxes_in_one_mode(Dataflow dataflow);

}  // namespace tw::lowering
