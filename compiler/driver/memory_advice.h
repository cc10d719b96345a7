#pragma once

#include "arch/target.h"
#include "netlist/netlist.h"
#include "support/error.h"

namespace tw {

/// `problems`, which the placer found in `netlist`. If they are a lack of memory, the first now
/// names the widest weight format with which every queue finds an address, or says that none does.
[[nodiscard]] Problems with_memory_advice(Problems problems, Netlist netlist, const Target& target);

}  // namespace tw
