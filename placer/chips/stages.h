#pragma once

#include <span>
#include <vector>

#include "arch/target.h"
#include "netlist/epochs.h"

namespace tw {

/// Ways to deal the epochs of a one-chip netlist to the first `chips` chips, each as a chip for
/// every graph. `totals` has the time of each of `epochs`.
[[nodiscard]] std::vector<std::vector<int>> stage_plans(const Netlist& netlist,
                                                        std::span<const Epoch> epochs,
                                                        std::span<const Cycles> totals, int chips,
                                                        const Target& target);

/// The streams that one write of `queue` to another chip opens.
[[nodiscard]] std::int64_t streams_to(const Op& writer, const Queue& queue);
/// The most streams that Ethernet can carry between two neighbouring chips.
[[nodiscard]] std::int64_t ethernet_streams(const Target& target, int from, int to);

}  // namespace tw
