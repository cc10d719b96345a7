#pragma once

#include <cstdint>
#include <optional>

#include "balancer/search/attempt.h"

namespace tw {

enum class Effort : std::uint8_t { quick, thorough };

struct Realization {
  std::optional<Realized> best;
  std::optional<Problem> complaint;  ///< Why not, if there is no best.
  bool proven = false;               ///< No choice of candidates does better.
  std::int64_t work = 0;             ///< In ops tried, which the search's budget counts.
};

/// A trial follows every tile, so large tensors can have only so many.
[[nodiscard]] std::int64_t affordable_trials(const MappingProblem& problem, Segment segment);

/// The cheapest legal epoch that is found for `segment`, never worse than `known`, which has not
/// been placed. A thorough result has. `earlier` says how the queues that it reads were written;
/// without it, a typical blocking is assumed.
[[nodiscard]] Realization realize(Workspace& workspace, Segment segment, Effort effort,
                                  const EarlierConfigs* earlier = nullptr,
                                  std::optional<Realized> known = {});

}  // namespace tw
