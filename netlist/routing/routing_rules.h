#pragma once

#include <span>

#include "arch/target.h"
#include "netlist/epoch.h"
#include "support/error.h"

namespace tw {

/// Every rule of routing and of per-core resources that `netlist` breaks. `epochs` are its own.
/// Ops with a dimension that is not positive, or with too few operands, are passed over.
[[nodiscard]] Problems routing_problems(const Netlist& netlist, std::span<const Epoch> epochs,
                                        const Target& target);

/// The one routing rule that depends on where ops are: a packer multicasts straight into a consumer
/// that it adjoins, and can do so for only one.
[[nodiscard]] Problems direct_multicast_problems(const Epoch& epoch, const Target& target);

}  // namespace tw
