#pragma once

#include <map>
#include <utility>

#include "netlist/netlist.h"

namespace tw {

/// The bytes of DRAM, over all chips, that the queues of a placed netlist cover. Addresses that
/// queues hold in turn count once.
[[nodiscard]] Bytes dram_use(const Netlist& netlist);
/// The same, by chip and channel.
[[nodiscard]] std::map<std::pair<int, int>, Bytes> dram_use_by_channel(const Netlist& netlist);

}  // namespace tw
