#pragma once

#include "arch/target.h"
#include "netlist/netlist.h"
#include "placer/place.h"
#include "support/monitor.h"

namespace tw {

/// The share of modelled throughput that is given up to spare a Buda runtime a setting or a slow
/// path.
inline constexpr double kRuntimeToll = 0.02;

/// Places an emitted netlist as suits a Buda runtime. Its queues become static if they then fit,
/// and its inputs lie where the host writes directly if that costs less than the toll. Throws as
/// `place` does.
[[nodiscard]] Netlist placed_for_runtime(const Netlist& netlist, const Platform& target,
                                         const PlaceOptions& options, const Monitor& monitor);

}  // namespace tw
