#pragma once

#include <optional>
#include <vector>

#include "compiler/lowering/tiles/tiling.h"

namespace tw::lowering {

/// The parts of a HostBinding that a tiling decides.
struct HostRoute {
  std::vector<HostStep> steps;
  Dims extent;
};

/// How the host lays an array out as `tiling` says, if permuting and padding can.
[[nodiscard]] std::optional<HostRoute> host_writes(const Tiling& tiling);

/// How the host gets an array of `shape` back from `tiling`, if cropping and permuting can.
[[nodiscard]] std::optional<HostRoute> host_reads(const Tiling& tiling, const Dims& shape);

}  // namespace tw::lowering
