#pragma once

#include "arch/target.h"
#include "netlist/netlist.h"

namespace tw {

/// States `overlay_size` on the ops if some stream program outgrows the default. Returns the most
/// by which one does.
[[nodiscard]] Bytes size_overlays(Netlist& netlist, const Target& target);

/// The factor by which the cycles of `netlist` count when mappings are compared: one that needs a
/// larger overlay must win by the toll.
[[nodiscard]] double overlay_handicap(const Netlist& netlist, const Target& target);

}  // namespace tw
