#pragma once

#include <span>

#include "balancer/search/cuts.h"

namespace tw {

struct Settled {
  Schedule schedule;
  Cycles cost;  ///< Of one microbatch, if it is placed ideally.
};

/// Tries each epoch again, now reading the queues as the epochs before it really write them. One
/// that no longer works is realised anew, or else cut in two; with `improve`, so is one that has
/// become slower. Throws Refusal if a lone op finds no way.
[[nodiscard]] Settled settle(Workspace& workspace, std::span<const DraftEpoch> epochs, bool improve,
                             const Monitor& monitor = {});

}  // namespace tw
