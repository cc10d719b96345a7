#pragma once

#include "ir/dataflow.h"

namespace tw {

/// A splice can neither spread nor stream along its own axis, so one core must hold the whole of a
/// joined row or column. Where that is long, this cuts the operands into t-slices, splices those,
/// and has the readers stack them again.
[[nodiscard]] Dataflow with_long_splices_sliced(Dataflow dataflow);

}  // namespace tw
