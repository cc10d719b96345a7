#pragma once

// The host writes straight into the peer window of a chip with PCIe. The rest of DRAM it reaches
// only through a buffer and a mapping that the driver moves for each piece.

#include <set>
#include <string>

#include "arch/target.h"
#include "netlist/netlist.h"

namespace tw {

/// The queues that the host fills for every sample and that the windows have room for, taking the
/// smallest first.
[[nodiscard]] std::set<std::string> inputs_for_window(const Netlist& netlist, const Target& target);

}  // namespace tw
