#pragma once

#include <span>
#include <vector>

#include "cost/fill/follower.h"

namespace tw {

/// In cycles for each input.
struct Paces {
  std::vector<double> kernels;  ///< By op.
  double slowest_op = 0;        ///< The slowest kernel or stream.
  double period = 0;            ///< That, or the busiest link or channel.
};

struct Fill {
  double cycles = 0;              ///< What the epoch takes beyond one period for each input.
  std::vector<Passage> passages;  ///< By op.
};

[[nodiscard]] Fill epoch_fill(const Epoch& epoch, std::span<const Flow> flows, const Paces& paces,
                              const Target& target, Placement placement, RouteCache& cache);

}  // namespace tw
