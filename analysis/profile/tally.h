#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/profile/model_notes.h"
#include "netlist/timing/estimate.h"

namespace tw::profiling {

/// The time of each epoch dealt out among its ops, and the traffic of each queue.
struct Tally {
  struct OpTime {
    const Op* op = nullptr;
    ModelNotes::Op note;  ///< Without one from the compiler, the op's own name and type.
    double cycles = 0;
    double weight_padding = 0;  ///< Of the constant that it multiplies by, if it does.
  };
  struct EpochTime {
    int index = 0;
    const EpochEstimate* estimate = nullptr;
    std::vector<OpTime> ops;  ///< As Epoch::ops. They add up to all but the epoch's switch.
    double dram_cycles = 0;   ///< What its traffic with DRAM would take at the full rate.
  };
  struct QueueUse {
    double traffic = 0;  ///< In bytes, for one sample.
    std::string source;  ///< The node that writes it or, if none does, the first that reads it.
  };

  std::vector<EpochTime> epochs;
  /// By name, of one copy of the model. The views of a store count as the store.
  std::map<std::string, QueueUse> queues;
  double cycles = 0;
};

/// The arguments are those of `profile`. It points into `netlist` and `estimate`.
[[nodiscard]] Tally tally(const Netlist& netlist, const Estimate& estimate, const Target& target,
                          const ModelNotes& notes, const std::string& program, RouteCache& cache);

}  // namespace tw::profiling
