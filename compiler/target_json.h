#pragma once

#include <nlohmann/json.hpp>

#include "arch/target.h"

namespace tw {

/// What `tilewright targets` says of one target. Figures are for each chip.
[[nodiscard]] nlohmann::ordered_json target_json(const Target& target);

}  // namespace tw
