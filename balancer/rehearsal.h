#pragma once

#include <functional>
#include <optional>

#include "netlist/netlist.h"

namespace tw {

/// A second opinion on the time of one placed epoch, slower than the estimate, or nothing if it has
/// none. Any thread may call it.
using Rehearsal = std::function<std::optional<Cycles>(const Netlist&)>;

}  // namespace tw
