#pragma once

#include "arch/target.h"
#include "cost/runtime.h"
#include "cost/traffic/route_cache.h"
#include "ir/epoch.h"
#include "support/error.h"

namespace tw {

/// While it has one, no edge that leaves `op` is judged.
[[nodiscard]] std::optional<Problem> output_buffer_problem(const Op& op);

/// The routing rules that one operand's edge breaks, judged from its two ends alone.
[[nodiscard]] Problems edge_problems(const EpochOp& consumer, int operand, const Runtime& runtime,
                                     RouteCache& cache);

/// The routing rules that the edge from `producer` into `queue` breaks.
[[nodiscard]] Problems sink_problems(const EpochOp& producer, const Queue& queue,
                                     RouteCache& cache);

}  // namespace tw
