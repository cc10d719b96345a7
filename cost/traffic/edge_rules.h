#pragma once

#include "arch/target.h"
#include "netlist/epoch.h"
#include "cost/traffic/route_cache.h"
#include "support/error.h"

namespace tw {

/// The routing rules that one operand's edge breaks, judged from its two ends alone.
[[nodiscard]] Problems edge_problems(const EpochOp& consumer, int operand, const Target& target,
                                     RouteCache& cache);
/// The same, mapping the edge's tiles anew.
[[nodiscard]] Problems edge_problems(const EpochOp& consumer, int operand, const Target& target);

/// The routing rules that the edge from `producer` into `queue` breaks.
[[nodiscard]] Problems sink_problems(const EpochOp& producer, const Queue& queue,
                                     RouteCache& cache);

}  // namespace tw
