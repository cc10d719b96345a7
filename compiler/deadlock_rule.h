#pragma once

#include <optional>

#include "analysis/simulator/simulation.h"
#include "arch/target.h"
#include "cost/runtime.h"
#include "ir/ops/sparse_encoding.h"
#include "netlist/netlist.h"
#include "support/error.h"
#include "support/monitor.h"

namespace tw {

struct Hang {
  Problem problem;  ///< Its remedy names buffers that cure it.
  /// False when the cores of one op wait for each other. Whether a card then hangs turns on a few
  /// tiles of slack inside the backend's pipes, which the simulator only models.
  bool between_ops = true;
};

[[nodiscard]] Hang hang_of(const Deadlock& deadlock, const Netlist& netlist);

/// The first deadlock of a netlist whose routes are defined. Nothing also when it is too large to
/// simulate.
[[nodiscard]] std::optional<Hang> find_hang(const Netlist& netlist, const Platform& target,
                                            const Monitor& monitor);

}  // namespace tw
