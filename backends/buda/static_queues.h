#pragma once

#include "netlist/netlist.h"

namespace tw {

/// `netlist`, whose program comes from `write_program`, with no queue allocated or deallocated.
/// Each then keeps its addresses, and is emptied by moving its read pointers past the microbatch.
/// That takes more DRAM, but a runtime can then repeat the program's loop without the host.
[[nodiscard]] Netlist with_static_queues(Netlist netlist);

}  // namespace tw
