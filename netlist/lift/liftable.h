#pragma once

#include <set>
#include <string>
#include <vector>

#include "netlist/epochs.h"

namespace tw {

/// How a program feeds its graphs, for one that maps each sample to its outputs and keeps no state.
struct Feeding {
  int microbatch = 1;
  std::set<std::string> constants;  ///< Queues of which every sample sees the same entry.
};

/// Throws Refusal, listing whatever makes `netlist` more than a function of each sample.
[[nodiscard]] Feeding feeding_of(const Netlist& netlist, const std::vector<Epoch>& epochs);

}  // namespace tw
