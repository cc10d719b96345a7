#pragma once

#include <optional>
#include <set>
#include <string>

#include "arch/target.h"
#include "ir/dataflow.h"

namespace tw {

/// Cuts along its inner dimension each matmul of which even one column of weights outgrows a core's
/// L1, and adds the pieces up. Nothing when there is no such op outside `kept`.
[[nodiscard]] std::optional<Dataflow> with_sums_split(const Dataflow& dataflow,
                                                      const Target& target, int microbatch,
                                                      const std::set<std::string>& kept);

}  // namespace tw
