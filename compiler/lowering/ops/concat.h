#pragma once

#include <vector>

#include "compiler/lowering/value.h"

namespace tw::lowering {

/// Splices whole tiles. Between columns, the pieces' padding stays as gaps in the result, which the
/// next weight skips for free.
[[nodiscard]] Value concat(Builder& builder, const std::vector<Value>& pieces, std::int64_t axis);

}  // namespace tw::lowering
