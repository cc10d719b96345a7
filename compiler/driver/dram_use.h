#pragma once

#include "netlist/netlist.h"

namespace tw {

/// The bytes of DRAM, over all chips, that the queues of a placed netlist cover. Addresses that
/// queues hold in turn count once.
[[nodiscard]] Bytes dram_use(const Netlist& netlist);

}  // namespace tw
