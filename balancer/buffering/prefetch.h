#pragma once

#include "balancer/trial.h"

namespace tw {

/// A legal `trial` with the L1 that its ops have left spent on input buffers of up to a few whole
/// inputs. Links and DRAM channels are busy in bursts, which an op with only a few tiles in hand
/// has to sit out. A larger buffer never causes a deadlock.
[[nodiscard]] Trial with_prefetch(Trial trial, const TrialContext& context);

/// A prologue holds up every op, which one input cannot repay. This has such an epoch fetch its
/// weights and small constants into input buffers while the earlier ops work, if that is quicker.
[[nodiscard]] Trial with_weights_fetched_meanwhile(Trial trial, const TrialContext& context);

}  // namespace tw
