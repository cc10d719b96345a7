#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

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

/// A netlist with all that running it takes. A bare netlist has no constants and no bindings.
struct Package {
  Netlist netlist;
  Constants constants;
  HostInterface host;
};

}  // namespace tw
