#pragma once

#include <span>
#include <vector>

#include "cost/epoch_time.h"
#include "cost/stalls/pipeline.h"

namespace tw {

/// The waits of `epoch` at the paces of `estimate`. Each op and transfer takes `slowdown` times as
/// long, up to the period.
[[nodiscard]] Pipeline pipeline_of(const Epoch& epoch, const EpochEstimate& estimate,
                                   std::vector<Flow> flows, const Target& target,
                                   double slowdown = 1);

/// What buffers that are too small for full pace cost over all inputs. It is 0 for an epoch that a
/// Pipeline cannot describe or in which it finds a deadlock: only the simulator can judge those.
[[nodiscard]] Cycles stall_cycles(const Epoch& epoch, const EpochEstimate& estimate,
                                  const std::vector<Flow>& flows, const Target& target);

}  // namespace tw
