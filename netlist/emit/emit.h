#pragma once

#include <optional>
#include <vector>

#include "arch/target.h"
#include "ir/dataflow.h"
#include "ir/schedule.h"
#include "ir/ops/sparse_encoding.h"
#include "netlist/package.h"

namespace tw {

/// The whole netlist for `schedule`, with its program and constants, all on chip 0. Ops have no
/// location yet and queues no allocations: the placer gives them those.
[[nodiscard]] Package emit(const Dataflow& dataflow, const Schedule& schedule,
                           const Target& target);

/// Where an emitted op came from.
struct Provenance {
  NodeId node = 0;                 ///< For an inserted NOP, the producer that it copies.
  std::optional<EdgeKey> buffers;  ///< For an inserted NOP, the edge that it stands on.
};

/// One epoch as a netlist of its own, for the search to check and price. It holds no tensors.
struct EmittedEpoch {
  Netlist netlist;                     ///< One graph, whose ops have their producers first.
  std::vector<Provenance> provenance;  ///< For each op of that graph.
  SparseLoads sparse;
};

/// How ops of other epochs were configured, which sets the blocking of the queues they wrote.
/// Indexed by NodeId; where it is null or too short, a typical blocking is assumed.
using EarlierConfigs = std::vector<const OpConfig*>;

/// `readers` is `readers_of(dataflow)`, for a caller that has it already.
[[nodiscard]] EmittedEpoch emit_epoch(const Dataflow& dataflow, const EpochPlan& plan,
                                      int microbatch, const Target& target,
                                      const EarlierConfigs& earlier = {},
                                      const std::vector<Readers>* readers = nullptr);

}  // namespace tw
