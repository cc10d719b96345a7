#pragma once

#include <span>

#include "analysis/executor/run.h"
#include "analysis/executor/supply.h"
#include "analysis/executor/trace.h"

namespace tw::executor {

/// An entry of an output queue.
struct Wanted {
  std::size_t entry;
  ValueId value;
  const Queue* queue;
};

/// What `options.device` makes of the supplies. A device takes each host queue either an entry for
/// each sample, or its first entry for all. Throws Refusal if the netlist's programs do otherwise.
/// For a model that keeps state, `call` has the program and its parameters.
[[nodiscard]] TileReader device_outputs(const Trace& trace, std::span<const Wanted> wanted,
                                        const Supplies& supplies, const RunOptions& options,
                                        DeviceCall call = {});

}  // namespace tw::executor
