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

}  // namespace tw::lowering
