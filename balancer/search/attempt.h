#pragma once

#include <optional>
#include <vector>

#include "balancer/search/beam.h"
#include "balancer/search/workspace.h"

namespace tw {

/// A legal, buffered epoch.
struct Realized {
  Choice choice;
  EpochPlan plan;
  Cycles cost;
  Cycles period;
  Cycles congestion;               ///< The part of the cost that only placing it showed.
  bool is_paced_by_an_op = false;  ///< And not by memory or a link.
  bool needs_larger_overlay = false;
};

/// What came of trying one choice in full.
struct Attempt {
  std::optional<Realized> realized;
  /// Of a failure: the positions whose candidates are most likely to blame, and the first
  /// complaint.
  std::vector<int> culprits;
  std::optional<Problem> complaint;
  bool overflows_l1 = false;         ///< That is the complaint.
  std::optional<Cycles> least_cost;  ///< Of a legal one, realised or not: before it is placed.
  int limiter = -1;                  ///< The position of the op that sets the period, if one does.
};

struct AttemptSettings {
  const EarlierConfigs* earlier = nullptr;
  /// Places the epoch too, which is slow, and shows the NoC links that its flows must share.
  bool placed = false;
  /// Nothing is realised once it is plain that the cost will not be less.
  std::optional<Cycles> to_beat;
  bool rough = false;  ///< See TrialContext. The plan must then not be used.
};

/// Gives `segment` the candidates of `choice` and the buffers that they need, and prices it.
[[nodiscard]] Attempt attempt(Workspace& workspace, Segment segment, const Choice& choice,
                              const AttemptSettings& settings = {});

/// `unplaced`, with what placing it adds to its cost.
[[nodiscard]] Realized with_congestion(Workspace& workspace, Realized unplaced,
                                       const EarlierConfigs* earlier);

/// True when the grids of `choice`, and `extra` ones, fit the chip together.
[[nodiscard]] bool packs(Workspace& workspace, Segment segment, const Choice& choice,
                         std::span<const Extent> extra = {});

}  // namespace tw
