#pragma once

#include <map>
#include <span>
#include <vector>

#include "arch/kernels/formula.h"
#include "cost/fill/claims.h"
#include "cost/fill/work_steps.h"
#include "cost/traffic/tile_map.h"

namespace tw {

/// One lane of an operand, and what it needs of the fabric.
struct Intake {
  const Flow* flow = nullptr;
  const WorkSteps::Feed* feed = nullptr;
  const WorkSteps::Lane* lane = nullptr;
  std::vector<Claim> claims;
  /// Where it has several sources: what it would claim if all came from one of them.
  std::map<int, std::vector<Claim>> claims_by_source;
  double granule_cycles = 0;  ///< Beside the other readers of its producer.
  int producer = -1;          ///< The op that hands it over.
  int writer = -1;            ///< The earlier op that writes the queue which it reads.

  [[nodiscard]] std::span<const Claim> claims_of(const WorkSteps::Run& run) const {
    if (run.source == WorkSteps::kPadding) return {};
    const auto found = claims_by_source.find(run.source);
    return found != claims_by_source.end() ? found->second : claims;
  }
  [[nodiscard]] bool is_always_ready() const { return producer < 0 && writer < 0; }
  [[nodiscard]] double granule_bytes() const { return flow->bytes_by_core() / feed->granules; }
};

/// One core's output on its way to one queue.
struct Outlet {
  const Flow* flow = nullptr;
  int core = 0;
  std::vector<Claim> claims;
};

/// All that moves into and out of one op for an input.
struct OpTraffic {
  std::vector<Intake> intakes;  ///< Feed by feed, then lane by lane.
  std::vector<Outlet> outlets;
  /// The least time in which all its readers can take its output.
  double output_cycles = 0;
};

struct EpochIntakes {
  std::vector<OpTraffic> ops;
  int resources = 0;
  double longest = 0;  ///< The most cycles that one input takes of any stream or resource.
};

/// It points into `flows` and `steps`.
[[nodiscard]] EpochIntakes epoch_intakes(const Epoch& epoch, std::span<const Flow> flows,
                                         std::span<const WorkSteps> steps, const Target& target,
                                         Placement placement);

}  // namespace tw
