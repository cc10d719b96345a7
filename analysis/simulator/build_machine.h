#pragma once

#include <span>

#include "analysis/simulator/machine.h"
#include "arch/target.h"
#include "cost/flows.h"
#include "cost/traffic/route_cache.h"
#include "ir/ops/sparse_encoding.h"

namespace tw::sim {

/// All that decides how an epoch runs. Its edges must be free of routing problems.
struct EpochSetting {
  const Epoch* epoch = nullptr;
  const Target* target = nullptr;
  std::span<const Flow> flows;
  /// The queues whose entries are freed as the epoch reads them.
  std::span<const Queue* const> self_freeing;
};

[[nodiscard]] Machine build_machine(const EpochSetting& setting, RouteCache& cache);

}  // namespace tw::sim
