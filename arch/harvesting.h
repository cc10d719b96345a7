#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "arch/target.h"

namespace tw {

/// Why a chip cannot have lost these NoC rows, or nothing when it can.
[[nodiscard]] std::optional<std::string> harvest_fault(const NocSpec& noc,
                                                       std::span<const int> rows);

/// The NoC rows that still hold workers, ascending. A netlist's row i is the i-th of these.
[[nodiscard]] std::vector<int> surviving_rows(const NocSpec& noc, std::span<const int> harvested);

}  // namespace tw
