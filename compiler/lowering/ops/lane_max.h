#pragma once

#include "compiler/graph/ops.h"
#include "compiler/lowering/value.h"

namespace tw::lowering {

[[nodiscard]] Value lane_max(Builder& builder, const ops::LaneMax& op, const Value& x);

}  // namespace tw::lowering
