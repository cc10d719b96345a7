#pragma once

#include "arch/target.h"
#include "cost/runtime.h"
#include "ir/ops/sparse_encoding.h"
#include "netlist/package.h"
#include "support/monitor.h"

namespace tw {

/// Spreads an emitted package, which is all on chip 0 and not yet placed, over the chips of
/// `target`: as copies of the model, as a pipeline of its epochs, or as copies of a pipeline. Of
/// those that fit, it returns the one with the least modelled time for a sample. If none does it
/// returns one that the placer will refuse, with the reason.
[[nodiscard]] Package over_chips(Package package, const Platform& target,
                                 const Monitor& monitor = {});

}  // namespace tw
