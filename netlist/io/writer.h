#pragma once

#include <string>

#include "netlist/netlist.h"

namespace tw {

/// YAML that the Buda backend loads, and that `parse_netlist` reads back as an equal value.
[[nodiscard]] std::string to_yaml(const Netlist& netlist);

}  // namespace tw
