#pragma once

#include <map>
#include <string>
#include <vector>

#include "netlist/netlist.h"

namespace tw {

/// The queues and graphs whose `target_device` is a list, by name.
struct DeviceLists {
  std::map<std::string, std::vector<int>> queues;
  std::map<std::string, std::vector<int>> graphs;
};

/// Replaces each of them by a copy on each device, named `NAME.DEVICE`, as the backend does.
/// Throws BadInput, naming `file`, when that would make too many.
[[nodiscard]] Netlist with_device_copies(Netlist netlist, const DeviceLists& lists,
                                         const std::string& file);

}  // namespace tw
