#pragma once

#include "arch/target.h"
#include "netlist/package.h"

namespace tw {

/// `copies` of `package` side by side, each `chips_each` chips after the one before. The first
/// keeps its names. Every copy runs the whole microbatch, on samples of its own.
[[nodiscard]] Package with_copies(const Package& package, int copies, int chips_each,
                                  const Target& target);

}  // namespace tw
