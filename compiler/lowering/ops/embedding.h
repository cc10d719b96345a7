#pragma once

#include "compiler/lowering/value.h"

namespace tw::lowering {

/// Rows of a known `table` at `indices`, which are on the host.
[[nodiscard]] Value embedding(Builder& builder, const Value& table, const Value& indices);

}  // namespace tw::lowering
