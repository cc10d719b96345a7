#pragma once

#include <map>
#include <memory>
#include <vector>

#include "arch/target.h"
#include "balancer/tuning.h"
#include "cost/epoch_time.h"
#include "netlist/emit/emit.h"
#include "placer/packing.h"

namespace tw {

/// What stays the same from one trial of an epoch to the next.
struct TrialContext : BuildContext {
  RouteCache* routes = nullptr;
  const std::map<NodeId, Spot>* pinned_spots = nullptr;  ///< May be null.
  bool larger_overlays = true;  ///< Whether a stream program may outgrow the default.
  const Tuning* tuning = &kTuning;
  /// Only a price is wanted, so buffers that grow within L1 are left out of the plan.
  bool rough = false;
};

/// One way to run an epoch: built, held to every rule, packed and priced.
struct Trial {
  EpochPlan plan;
  std::shared_ptr<const BuiltEpoch> built;

  /// The ops, by index, that break a rule. With a broken edge nothing further is measured.
  struct Fault {
    int op_index = 0;
    int operand = -1;  ///< Of a broken edge.
    Problem problem;
    bool overflows_l1 = false;
  };
  std::vector<Fault> faults;
  std::vector<CoreUse> resources;
  bool packs = false;
  EpochEstimate estimate;  ///< Of a legal trial. It assumes buffers that are large enough.
  /// What buffers that are safe but too small for full pace add, over the whole microbatch.
  Cycles stalls;

  [[nodiscard]] const Epoch& epoch() const { return built->epoch; }
  [[nodiscard]] bool legal() const { return faults.empty() && packs; }
  [[nodiscard]] Cycles cost() const { return estimate.total() + estimate.margin + stalls; }
};

[[nodiscard]] Trial try_plan(EpochPlan plan, const TrialContext& context);

}  // namespace tw
