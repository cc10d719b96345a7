#pragma once

#include "ir/dataflow.h"

namespace tw {

/// `dataflow` with every op that was cut into bands made whole again, where a tile-by-tile
/// comparison shows that its operands allow it. An op that writes an output keeps its shape.
[[nodiscard]] Dataflow unstreamed(Dataflow dataflow);

}  // namespace tw
