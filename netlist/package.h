#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "arch/rounding.h"
#include "ir/host_interface.h"
#include "ir/tensor.h"
#include "netlist/netlist.h"

namespace tw {

/// By queue, in float32. A tensor may have fewer tile rows and columns than its queue; zeros
/// fill the rest.
using Constants = std::map<std::string, std::shared_ptr<const Tensor>>;

/// Gives one tile of one entry of a queue.
using TileReader = std::function<void(const Queue&, std::int64_t entry, TileIndex, TileValues)>;

/// The values of a program's parameters, by their names with the `$`. Any other is 1.
using Parameters = std::map<std::string, std::int64_t, std::less<>>;

/// What a device is asked to compute.
struct DeviceCall {
  TileReader inputs;  ///< Also gives the constants, and the first contents of the stores.
  std::int64_t entries = 1;
  std::string program;                 ///< Empty for all of them.
  std::vector<Parameters> parameters;  ///< For each entry, if the netlist keeps state.
};

/// A netlist with all that running it takes. A bare netlist has no constants and no bindings.
struct Package {
  Netlist netlist;
  Constants constants;
  HostInterface host;
};

}  // namespace tw
