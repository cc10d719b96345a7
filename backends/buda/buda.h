#pragma once

#include "backends/backend.h"

namespace tw::buda {

/// Tenstorrent's archived runtime for Grayskull and Wormhole_b0.
[[nodiscard]] const Backend& backend();

}  // namespace tw::buda
