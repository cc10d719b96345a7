#pragma once

#include "compiler/lowering/integers.h"
#include "compiler/lowering/value.h"

namespace tw::lowering {

/// Rows of a known `table` at `indices`, which are on the host.
[[nodiscard]] Value embedding(Builder& builder, const Value& table, const Value& indices);

/// The same for any table and indices, all within `range`: a row of 0 and 1 for each index, times
/// the table.
[[nodiscard]] Value embedding_by_matmul(Builder& builder, const Value& table, const Value& indices,
                                        IndexRange range);

}  // namespace tw::lowering
