#pragma once

#include <span>
#include <vector>

#include "netlist/cost/transfer_time.h"
#include "netlist/mapping/sparse_encoding.h"

namespace tw {

/// When an op makes the output of an input that has the epoch to itself.
struct Passage {
  double first = 0;    ///< Its first tiles may leave.
  double written = 0;  ///< It is done, and its last tiles are in every queue that it writes.
};

/// Follows one input through `epoch`, whose ops compute for `kernels` cycles. An op takes each step
/// as soon as that step's tiles have come, and flows that move at once slow each other down.
[[nodiscard]] std::vector<Passage> follow_one_input(const Epoch& epoch, std::span<const Flow> flows,
                                                    std::span<const double> kernels,
                                                    const SparseLoads& sparse, const Target& target,
                                                    Placement placement);

}  // namespace tw
