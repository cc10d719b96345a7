#pragma once

#include "compiler/graph/ops.h"
#include "compiler/lowering/value.h"

namespace tw::lowering {

[[nodiscard]] Value partial_argmax(Builder& builder, const ops::PartialArgMax& op, const Value& x);

}  // namespace tw::lowering
