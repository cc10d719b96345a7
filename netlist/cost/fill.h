#pragma once

#include <span>
#include <vector>

#include "netlist/cost/flows.h"

namespace tw {

/// When an op makes the output of an input that has the epoch to itself.
struct Passage {
  double first = 0;     ///< Its first tiles may leave.
  double last = 0;      ///< Its last tiles may leave.
  double written = 0;   ///< Its last tiles are in every queue that it writes.
  double releases = 1;  ///< The equal parts in which its output leaves.
};

/// Follows one input through `epoch`, whose ops take `paces` cycles for it when nothing holds them
/// up. An op starts on a part of its output as soon as it has what that part needs.
[[nodiscard]] std::vector<Passage> follow_one_input(const Epoch& epoch, std::span<const Flow> flows,
                                                    std::span<const double> paces,
                                                    const Target& target);

}  // namespace tw
