#pragma once

#include <vector>

#include "ir/dataflow.h"

namespace tw {

[[nodiscard]] bool keeps_state(const Dataflow& dataflow);

/// For each node, its round: how many times the way to it leads through a write of a cache and a
/// read of the whole. No tile travels between those two ops, so only the end of an epoch can order
/// them, and an epoch must hold the ops of one round.
[[nodiscard]] std::vector<int> cache_rounds(const Dataflow& dataflow);

/// `dataflow` with each store in DRAM, as tiles, and in the format of the op that writes it.
[[nodiscard]] Dataflow with_stores_settled(Dataflow dataflow);

}  // namespace tw
