#pragma once

#include <cstdint>
#include <vector>

#include "analysis/executor/supply.h"
#include "netlist/epochs.h"

namespace tw::executor {

/// At least `samples` entries for every queue that the host fills, and for every ram that is read
/// before it is written. A value depends on the seed, the queue's name and the element's position.
/// Indices stay inside their table, and a sparse matmul gets a valid banded pattern.
[[nodiscard]] Supplies random_supplies(const std::vector<Epoch>& epochs, std::uint64_t seed,
                                       std::int64_t samples);

}  // namespace tw::executor
