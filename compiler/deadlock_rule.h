#pragma once

#include <optional>

#include "arch/target.h"
#include "netlist/mapping/sparse_encoding.h"
#include "netlist/netlist.h"
#include "support/error.h"
#include "support/monitor.h"

namespace tw {

/// The first deadlock of a netlist whose routes are defined, with the buffers that cure it. Nothing
/// also when it is too large to simulate.
[[nodiscard]] std::optional<Problem> deadlock_problem(const Netlist& netlist, const Target& target,
                                                      const SparseLoads& sparse,
                                                      const Monitor& monitor);

}  // namespace tw
