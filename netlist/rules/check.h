#pragma once

#include "arch/target.h"
#include "cost/runtime.h"
#include "netlist/netlist.h"
#include "support/error.h"
#include "support/monitor.h"

namespace tw {

/// Every rule that `netlist` breaks on `target`, in the order of its lines. Rules that presume a
/// broken one are not judged. Problems carry lines but no file.
[[nodiscard]] Problems check(const Netlist& netlist, const Platform& target,
                             const Monitor& monitor = {});

}  // namespace tw
