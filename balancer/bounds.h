#pragma once

#include "arch/units.h"

namespace tw {

struct Variant;

/// For one microbatch.
struct Bounds {
  /// The least work of each op over all cores, or the host's tensors over DRAM or PCIe. No mapping
  /// of these ops beats it.
  Cycles work;
  Cycles search;  ///< Nor do any cuts of the op orders that were tried, from the same candidates.
};

[[nodiscard]] Bounds bounds_of(const Variant& variant);

}  // namespace tw
