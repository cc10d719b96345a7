#pragma once

#include <string>
#include <string_view>

#include "netlist/netlist.h"

namespace tw {

/// Throws BadInput, with file, line and key, when the text is no netlist. It checks no rule.
[[nodiscard]] Netlist parse_netlist(std::string_view text, const std::string& file = "<netlist>");
[[nodiscard]] Netlist read_netlist(const std::string& path);

}  // namespace tw
