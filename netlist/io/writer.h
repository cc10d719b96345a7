#pragma once

#include <string>

#include "ir/text/fields.h"
#include "netlist/netlist.h"

namespace tw {

/// YAML that the Buda backend loads, and that `parse_netlist` reads back as an equal value.
[[nodiscard]] std::string to_yaml(const Netlist& netlist);

/// As it stands in a program.
[[nodiscard]] std::string to_yaml(const Instruction& instruction);

[[nodiscard]] Fields fields_of(const QueueSetting& setting);

}  // namespace tw
