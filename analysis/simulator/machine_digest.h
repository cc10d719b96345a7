#pragma once

#include <cstdint>

#include "analysis/simulator/machine.h"

namespace tw::sim {

/// Equal for machines that differ only in the links and channels that their tiles take, as the
/// layers of a model often do. If one of those runs to its end, all do.
[[nodiscard]] std::uint64_t digest_without_routes(const Machine& machine);

}  // namespace tw::sim
