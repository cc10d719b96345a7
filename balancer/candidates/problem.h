#pragma once

#include <vector>

#include "arch/target.h"
#include "balancer/overrides.h"
#include "balancer/tuning.h"
#include "ir/dataflow.h"
#include "ir/state.h"
#include "netlist/emit/built_epoch.h"

namespace tw {

/// What is to be mapped, onto what, and within which of the user's pins.
struct MappingProblem {
  MappingProblem(const Dataflow& ops, const Platform& chip, int samples, Pins pinned = {},
                 const Tuning& constants = kTuning)
      : dataflow(ops),
        target(chip),
        microbatch(samples),
        pins(std::move(pinned)),
        readers(readers_of(ops)),
        rounds(cache_rounds(ops)),
        tuning(constants) {
    for (const auto& [id, op] : pins.ops) {
      if (op.place) spots[id] = *op.place;
    }
  }

  const Dataflow& dataflow;
  const Platform& target;
  int microbatch;
  Pins pins;
  std::vector<Readers> readers;
  std::vector<int> rounds;  ///< `cache_rounds`.
  Tuning tuning;
  std::map<NodeId, Spot> spots;

  [[nodiscard]] const Compute& op(NodeId id) const { return *dataflow.nodes[id].compute(); }
  [[nodiscard]] BuildContext context(const EarlierConfigs* earlier = nullptr) const {
    return {&dataflow, &readers, &target, microbatch, earlier};
  }
  /// The inputs that an epoch with op `id` in it takes.
  [[nodiscard]] int inputs_of(NodeId id) const { return op(id).once ? 1 : microbatch; }
  [[nodiscard]] int cores() const { return static_cast<int>(target.grid.area()); }
};

}  // namespace tw
