#pragma once

#include <string>

#include "netlist/netlist.h"

namespace tw {

/// YAML that the Buda backend loads, and that `parse_netlist` reads back as an equal value. An
/// attribute that the op's kind does not take is left out.
[[nodiscard]] std::string to_yaml(const Netlist& netlist);

/// As it stands in a program.
[[nodiscard]] std::string to_yaml(const Instruction& instruction);

}  // namespace tw
