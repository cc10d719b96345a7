#pragma once

#include "ir/dataflow.h"
#include "netlist/netlist.h"
#include "support/error.h"

namespace tw {

struct Lifted {
  Dataflow dataflow;
  int microbatch = 1;
  Problems warnings;  ///< What had to keep its blocking.
};

/// What an inference netlist computes, without its epochs, grids, buffering and fusion. Streaming
/// is undone where that provably changes nothing. Throws Refusal for a netlist that keeps state
/// from one sample to the next, as training does.
[[nodiscard]] Lifted lift(const Netlist& netlist);

}  // namespace tw
