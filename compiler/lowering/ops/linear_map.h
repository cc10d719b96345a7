#pragma once

#include <vector>

#include "compiler/lowering/tiles/mix.h"
#include "compiler/lowering/value.h"

namespace tw::lowering {

/// `result[to] += weight * x[from]` along `axis`, which then has `size` positions.
[[nodiscard]] Value mapped_along(Builder& builder, const Value& x, std::int64_t axis,
                                 std::int64_t size, const std::vector<Term>& terms);

}  // namespace tw::lowering
