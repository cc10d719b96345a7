#pragma once

#include <memory>

#include "ir/ops/sparse_encoding.h"

namespace tw {

/// `plan_sparse`, or null. The latest plans are kept, since a search asks for them again and again.
[[nodiscard]] std::shared_ptr<const SparsePlan> remembered_plan(
    const std::shared_ptr<const SparseMatrix>& matrix, SparseBlocking blocking);

}  // namespace tw
