#pragma once

#include <nlohmann/json_fwd.hpp>

#include "support/error.h"

namespace tw {

/// The list that `--json` prints under `problems`, and that a plan keeps under `warnings`.
[[nodiscard]] nlohmann::ordered_json problems_json(const Problems& problems);

}  // namespace tw
