#pragma once

#include <functional>

#include "compiler/graph/product_ranges.h"
#include "ir/dataflow.h"

namespace tw::lowering {

/// For a chip whose dest has 16 bits. Float16 has three bits more than Float16_b, and a long sum in
/// it errs an eighth as much. So a matmul by weights is computed in Float16 wherever `ranges` show
/// that it cannot overflow. A copy converts its operand. Its weights are raised by a power of two,
/// so that small products do not vanish, and a multiplication lowers and converts its result.
[[nodiscard]] Dataflow with_fine_sums(Dataflow dataflow, const ProductRanges& ranges,
                                      const std::function<bool(const Node&)>& is_kept);

}  // namespace tw::lowering
