#pragma once

#include <vector>

#include "cost/transfer_time.h"

namespace tw {

/// What the placer knows of an epoch.
struct EpochTraffic {
  const Epoch* epoch = nullptr;
  std::vector<Flow> flows;
  // The cycles that each phase takes under an ideal placement. Nothing is gained below them.
  double prologue = 0;
  double period = 0;
  double weight = 1;  ///< How much its time counts.

  [[nodiscard]] double floor(Phase phase) const {
    return phase == Phase::prologue ? prologue : period;
  }
};

}  // namespace tw
