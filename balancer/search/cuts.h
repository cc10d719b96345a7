#pragma once

#include <span>
#include <vector>

#include "balancer/search/attempt.h"
#include "balancer/search/segment_graph.h"
#include "support/monitor.h"

namespace tw {

/// An epoch of a mapping whose queues may not have been matched to their readers yet.
struct DraftEpoch {
  OpOrder ops;
  std::optional<Realized> realized;  ///< For ops like these; nothing if no way was found.
};

/// The cheapest way found to cut the ops into epochs: a shortest path through
/// `segments`. Edges start with guessed weights, and only those on the path are realised. There is
/// a workspace for each thread, and their number does not change the result.
[[nodiscard]] std::vector<DraftEpoch> best_cuts(std::span<Workspace> workspaces,
                                                const SegmentGraph& segments,
                                                const Monitor& monitor = {});

/// An epoch of at most this many inputs is mostly fill, and gains from a descent.
inline constexpr int kFewInputs = 2;

/// The best cuts and, where a descent will follow, others into fewer epochs: it gains more on long
/// ones.
[[nodiscard]] std::vector<std::vector<DraftEpoch>> promising_cuts(std::span<Workspace> workspaces,
                                                                  const SegmentGraph& segments,
                                                                  const Monitor& monitor = {});

}  // namespace tw
