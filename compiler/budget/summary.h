#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "compiler/driver/compiled.h"

namespace tw {

/// In a folder that was compiled under an error budget.
inline constexpr const char* kOverridesFile = "overrides.yaml";

[[nodiscard]] nlohmann::ordered_json budget_json(const SpentBudget& budget);
/// Empty if there was no budget.
[[nodiscard]] std::string budget_line(const Compiled& compiled);

}  // namespace tw
