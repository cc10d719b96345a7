#pragma once

#include <string>
#include <vector>

#include "ir/epoch.h"
#include "netlist/netlist.h"

namespace tw {

/// The epochs of `netlist`, in the order in which its programs first run them; graphs that no
/// program runs come last. Graphs that are run one after another on different chips share an
/// epoch when `merge_chips` is set, and always when they name each other's ops. Throws Refusal
/// for a name that does not resolve and for a cycle of ops.
[[nodiscard]] std::vector<Epoch> resolve_epochs(const Netlist& netlist, bool merge_chips = true);
std::vector<Epoch> resolve_epochs(Netlist&& netlist, bool merge_chips = true) = delete;

}  // namespace tw
