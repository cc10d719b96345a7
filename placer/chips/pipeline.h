#pragma once

#include <span>

#include "arch/target.h"
#include "netlist/package.h"

namespace tw {

/// Moves graph i of `package`, which is all on chip 0, to `chips[i]`. Each queue goes to the chip
/// that reads it; one that several chips read gets a twin on each. Graphs that follow one another
/// on different chips then run at once, handing entries on as they make them.
[[nodiscard]] Package as_pipeline(Package package, std::span<const int> chips,
                                  const Target& target);

}  // namespace tw
