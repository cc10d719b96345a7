#pragma once

#include "backends/backend.h"

namespace tw::metalium {

/// TT-Metalium, with this project's own kernels.
[[nodiscard]] const Backend& backend();

/// What a program gets of `board`, which must have a MetaliumSpec.
[[nodiscard]] Target program_share(Target board);

}  // namespace tw::metalium
