#pragma once

#include <span>

#include "balancer/search/cuts.h"

namespace tw {

enum class Rigour : std::uint8_t { keep, improve };

struct Settled {
  Schedule schedule;
  Cycles cost;
  bool needs_larger_overlay = false;  ///< Of one microbatch.
};

/// Tries each epoch again, now reading the queues as the epochs before it really write them. One
/// that no longer works is realised anew, or else cut in two; with `Rigour::improve`, so is one
/// that has become slower. Throws Refusal if a lone op finds no way.
[[nodiscard]] Settled settle(Workspace& workspace, std::span<const DraftEpoch> epochs,
                             Rigour rigour, const Monitor& monitor = {});

}  // namespace tw
