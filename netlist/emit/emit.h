#pragma once

#include <optional>
#include <vector>

#include "arch/target.h"
#include "ir/dataflow.h"
#include "ir/ops/sparse_encoding.h"
#include "ir/schedule.h"
#include "netlist/emit/built_epoch.h"
#include "netlist/package.h"

namespace tw {

/// The whole netlist for `schedule`, with its program and constants, all on chip 0. Ops have no
/// location yet and queues no allocations: the placer gives them those.
[[nodiscard]] Package emit(const Dataflow& dataflow, const Schedule& schedule,
                           const Platform& target);

/// Only these epochs, with no tensors.
[[nodiscard]] Netlist emit_epochs(std::span<const EpochPlan> plans, const BuildContext& context);

}  // namespace tw
