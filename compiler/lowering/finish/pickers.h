#pragma once

#include <functional>

#include "ir/dataflow.h"

namespace tw::lowering {

/// True when it holds only 0 and 1.
[[nodiscard]] bool is_picker(const SparseMatrix& matrix);

/// Runs each product whose left factor is a 0/1 matrix at the lowest fidelity that gives the same
/// bits. Formats must be final.
[[nodiscard]] Dataflow with_cheap_pickers(Dataflow dataflow,
                                          const std::function<bool(const Node&)>& is_kept);

}  // namespace tw::lowering
