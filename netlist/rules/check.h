#pragma once

#include "arch/target.h"
#include "netlist/netlist.h"
#include "support/error.h"

namespace tw {

/// Every rule that `netlist` breaks on `target`. Problems carry lines but no file.
[[nodiscard]] Problems check(const Netlist& netlist, const Target& target);

}  // namespace tw
