#pragma once

#include <functional>
#include <span>
#include <string>

#include "arch/target.h"

namespace tw {

/// How far a target's prediction is from one measurement, in units of its uncertainty.
using Residual = std::function<double(const Target&)>;

/// `start` with the costs of streams and of fused steps under which the squares of `residuals` sum
/// to least. No cost is negative, so more work never takes less time.
[[nodiscard]] Target fit_firmware(Target start, std::span<const Residual> residuals);

/// The keys that `fit_firmware` sets, as a target file has them.
[[nodiscard]] std::string firmware_yaml(const Target& target);

}  // namespace tw
