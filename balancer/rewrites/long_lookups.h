#pragma once

#include "arch/target.h"
#include "ir/dataflow.h"

namespace tw {

/// Whether the host can push the indices of an embedding of `rows` tiles, on `cores` rows of cores.
[[nodiscard]] bool indices_can_be_pushed(int rows, int cores);

/// Cuts each embedding that no grid can take, because a core would get more indices than the host
/// can push. Every piece has its own copy of the table, and splices join their results.
[[nodiscard]] Dataflow with_long_lookups_split(Dataflow dataflow, const Target& target);

}  // namespace tw
