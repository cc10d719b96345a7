#pragma once

#include <set>
#include <string>

#include "arch/target.h"
#include "ir/dataflow.h"

namespace tw {

/// Merges elementwise ops into their only reader wherever one core does the two sooner together
/// than apart. The result has the reader's name. Ops named in `kept` stay as they are.
[[nodiscard]] Dataflow with_chains_fused(Dataflow dataflow, const Target& target,
                                         const std::set<std::string>& kept);

/// Moves a bias, a GELU or a ReLU into the op that feeds it, under the same condition.
[[nodiscard]] Dataflow with_epilogues_absorbed(Dataflow dataflow, const Target& target,
                                               const std::set<std::string>& kept);

}  // namespace tw
