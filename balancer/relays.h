#pragma once

#include "arch/target.h"
#include "ir/dataflow.h"

namespace tw {

/// Cuts `dataflow` into a stage for each chip of `target`, with about equal bytes of constants.
/// Every tensor that crosses a cut passes through a relay: a NOP on so few cores that Ethernet has
/// a stream for each. The result's nodes are in stage order, with each stage's relays last.
[[nodiscard]] Dataflow with_relays(Dataflow dataflow, const Target& target);

}  // namespace tw
