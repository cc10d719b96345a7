#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "netlist/epoch.h"
#include "ir/ops/sparse_encoding.h"

namespace tw {

/// A point in a kernel's work on one input. Ticks are about equally long.
using Tick = std::int64_t;

/// The ticks [from, until) during which a kernel needs something. What it gives up at a tick does
/// not depend on what it waits for at that tick.
struct Hold {
  Tick from = 0;
  Tick until = 0;
};

/// The order in which a kernel takes and frees its buffers, with all its cores kept in step. Where
/// cores differ, or the order is not known exactly, a hold is widened. That can only delay events,
/// so buffers that serve this walk serve the real one.
struct KernelWalk {
  Tick length = 0;
  std::vector<Hold> slices;                 ///< The output room for each t-slice.
  std::vector<std::vector<Hold>> granules;  ///< For each operand, in the order of arrival.
};

/// `granule_counts` has, for each operand, the granules that a core takes for one input, or 0 for
/// an operand that is of no interest. Without `sparse`, a sparse matmul's slices are taken to share
/// its strips evenly.
[[nodiscard]] KernelWalk walk_kernel(const EpochOp& op,
                                     std::span<const std::int64_t> granule_counts,
                                     const SparseLoad* sparse);

}  // namespace tw
