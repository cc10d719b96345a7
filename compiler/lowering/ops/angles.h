#pragma once

#include "compiler/graph/bounds.h"
#include "compiler/lowering/value.h"

namespace tw::lowering {

/// The `sine` or `cosine` of `x`, on a chip whose series hold only from 0 to 2 pi. Whole turns are
/// taken off first: as many as `bounds` allow, up to 128. Beyond that, neighbouring bfloat16 values
/// lie over half a turn apart.
[[nodiscard]] Value with_turns_removed(Builder& builder, OpKind function, const Value& x,
                                       const Bounds& bounds);

}  // namespace tw::lowering
