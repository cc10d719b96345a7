#pragma once

#include "analysis/diff/diff.h"
#include "arch/target.h"
#include "support/monitor.h"

namespace tw {

/// Compares two netlists or compiled folders, each on the target that `open_netlist` gives it.
[[nodiscard]] Diff diff(const std::string& before, const std::string& after,
                        const std::string& target = {}, const TargetOptions& options = {},
                        const Monitor& monitor = {});

}  // namespace tw
