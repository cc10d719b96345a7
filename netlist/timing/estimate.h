#pragma once

#include <span>
#include <string>

#include "arch/target.h"
#include "cost/epoch_time.h"
#include "netlist/epochs.h"

namespace tw {

/// The pace of a whole netlist whose programs the host runs again and again.
struct Throughput {
  double cycles_per_sample = 0;
  double samples_per_second = 0;
  Cycles latency;  ///< Of one microbatch.
  int copies = 1;  ///< Of the whole model, each on its own chips and with its own samples.
  /// The link over which the host cannot fill or empty DRAM queues as fast as the epochs run.
  /// Empty when the epochs set the pace.
  std::string host_limiter;
};

/// `totals` has the time of one run of each of `epochs`, which were resolved from `netlist`.
[[nodiscard]] Throughput throughput(const Netlist& netlist, std::span<const Epoch> epochs,
                                    std::span<const Cycles> totals, const Target& target);

/// What the host's own pushes and reads of DRAM queues add to one sample, if it must wait for the
/// sample before. Other samples overlap them with their epochs.
[[nodiscard]] Cycles host_transfer_time(const Netlist& netlist, const Target& target);

struct Estimate : Throughput {
  std::vector<EpochEstimate> epochs;
};

/// `threads` is 0 for one on each core. The result does not depend on it.
[[nodiscard]] Estimate estimate(const Netlist& netlist, const Target& target, int threads = 1);

}  // namespace tw
