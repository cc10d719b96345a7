#pragma once

#include "arch/target.h"
#include "netlist/netlist.h"
#include "support/error.h"

namespace tw {

/// States `overlay_size` on the ops if some stream program outgrows the default. Returns the most
/// by which one does.
[[nodiscard]] Bytes size_overlays(Netlist& netlist, const Target& target);

/// `target` as it is under a runtime that allows `extra` bytes more for each stream program.
[[nodiscard]] Target with_larger_overlays(Target target, Bytes extra);

/// Tells the user how to start such a runtime.
[[nodiscard]] Problem larger_overlay_warning(const Target& target, Bytes extra);

}  // namespace tw
