#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cost/runtime.h"
#include "placer/bank_levels.h"
#include "placer/floorplan.h"
#include "placer/link_loads.h"

namespace tw {

void put(Op& op, Spot spot);

/// The worker ops of one graph, as pieces of a floorplan.
struct GraphPlan {
  Floorplan floorplan;
  std::vector<Op*> ops;

  /// Writes the floorplan's spots into the ops.
  void publish() const;
};

/// Where an epoch's ops and buffers are, in terms that fit any epoch of the same structure.
struct Arrangement {
  std::vector<std::vector<Spot>> spots;  ///< By graph, then piece.
  std::vector<int> banks;                ///< By buffer, in order of first use.
  double phase_cycles = 0;               ///< What the NoC allows, but at least the phase's floor.
  double link_cycles = 0;                ///< Of the busiest link.

  [[nodiscard]] bool beats(const Arrangement& other) const {
    return std::pair(phase_cycles, link_cycles) < std::pair(other.phase_cycles, other.link_cycles);
  }
};

/// Lightens the busiest NoC links of one phase of an epoch by threshold accepting (Dueck and
/// Scheuer, 1990): a random move is kept unless it adds more strain than a falling threshold.
class EpochPlacer {
 public:
  /// It moves the ops of `graphs`, and those buffers that are not yet `settled`.
  EpochPlacer(const EpochTraffic& epoch, Phase phase, std::span<GraphPlan> graphs,
              const QueueBuffers& buffers, const std::vector<bool>& settled, BankLevels& levels,
              const Platform& target);

  /// Takes over as much of another epoch's arrangement as is allowed, if that is better.
  void imitate(const Arrangement& model);

  struct Effort {
    std::int64_t work = 0;    ///< As LinkLoads counts it.
    double threshold = 0;     ///< At the start, as a share of the strain.
    double light_enough = 0;  ///< It stops once no link is busy for more cycles than this.
  };
  /// Leaves the best arrangement that it saw in place.
  void improve(const Effort& effort, Rng& rng, const Monitor& monitor);

  /// Nothing while every arrangement seen has broken a rule.
  [[nodiscard]] const std::optional<Arrangement>& best() const { return best_; }
  [[nodiscard]] const std::vector<int>& buffers() const { return loads_.buffers(); }

 private:
  struct Position {
    int graph = -1;
    int piece = 0;
  };

  bool try_op_move(int op, double threshold, Rng& rng);
  bool try_buffer_move(int buffer, double threshold, Rng& rng);
  bool accepts(const LinkLoads::Parts& moved, double threshold);
  void take_stock();
  void adopt(const Arrangement& arrangement);
  [[nodiscard]] bool is_free(int buffer) const;

  const Epoch& epoch_;
  const Platform& target_;
  double floor_;
  std::span<GraphPlan> graphs_;
  const QueueBuffers& buffers_;
  const std::vector<bool>& settled_;
  BankLevels& levels_;
  LinkLoads loads_;
  std::int64_t sweep_work_;                   // Of routing everything once.
  std::vector<Position> positions_;           // By op of the epoch.
  std::vector<std::vector<int>> op_indices_;  // By graph, then piece.
  LinkLoads::Parts movable_;
  std::optional<int> hottest_;
  LinkLoads::Parts hot_;  // The ends of what crosses `hottest_`.
  std::optional<Arrangement> best_;
};

}  // namespace tw
