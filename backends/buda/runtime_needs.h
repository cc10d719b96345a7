#pragma once

#include "backends/backend.h"

namespace tw {

[[nodiscard]] RuntimeSetup runtime_setup(const Netlist& netlist, const Target& target);

}  // namespace tw
