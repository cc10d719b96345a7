#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "compiler/driver/compiled.h"

namespace tw {

/// What `plan.json` holds.
[[nodiscard]] nlohmann::ordered_json plan_json(const Compiled& compiled);

/// Where the time and the memory go, then the quoted throughput and the bounds.
[[nodiscard]] std::string plan_table(const Compiled& compiled);

}  // namespace tw
