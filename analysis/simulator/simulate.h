#pragma once

#include "analysis/simulator/simulation.h"
#include "arch/target.h"
#include "cost/runtime.h"
#include "ir/ops/sparse_encoding.h"
#include "netlist/netlist.h"
#include "support/error.h"
#include "support/monitor.h"

namespace tw {

/// An epoch would take more memory or time than the simulator allows.
class TooLargeToSimulate : public Refusal {
  using Refusal::Refusal;
};

struct SimulationOptions {
  bool trace = false;        ///< Fill SimulatedOp::spans.
  bool every_input = false;  ///< Skip none, even once the pipeline has settled.
  /// For a caller that must not wait long: the whole netlist has one bound on its events, and an
  /// epoch that equals an earlier one is followed only until it is seen to keep time with that.
  bool quick = false;
  bool find_cures = true;  ///< It takes some tens of further runs of the epoch that deadlocks.
  int threads = 0;         ///< 0 for one on each core. The result does not depend on it.
  Monitor monitor;
};

/// Runs each epoch's cores and pipes event by event, with finite buffers. A deadlock is an answer,
/// not an exception. Throws TooLargeToSimulate, or Refusal for an edge that cannot be routed.
[[nodiscard]] Simulation simulate(const Netlist& netlist, const Platform& target,
                                  const SimulationOptions& options = {});

/// The time of all epochs, from a few inputs of each. Nothing if one deadlocks, or is too large.
[[nodiscard]] std::optional<Cycles> glance_at(const Netlist& netlist, const Platform& target);

/// The deadlock that `simulate` finds, many times faster, since one input usually decides it.
[[nodiscard]] std::optional<Deadlock> first_deadlock(const Netlist& netlist, const Platform& target,
                                                     const SimulationOptions& options = {});

}  // namespace tw
