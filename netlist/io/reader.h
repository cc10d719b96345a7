#pragma once

#include <string>
#include <string_view>

#include "netlist/netlist.h"

namespace tw {

/// Reads a netlist, and checks no rule that a Netlist value could break. Lists every problem with
/// its file, line and key. Throws Refusal when the text is laid out as a netlist but has a key or
/// word that is unknown or missing, and BadInput when it is no netlist or is beyond the limits.
[[nodiscard]] Netlist parse_netlist(std::string_view text, const std::string& file = "<netlist>");
[[nodiscard]] Netlist read_netlist(const std::string& path);

}  // namespace tw
