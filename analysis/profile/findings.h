#pragma once

#include <string>
#include <vector>

#include "analysis/profile/profile.h"
#include "analysis/profile/tally.h"

namespace tw::profiling {

/// The causes that explain most of the time, the largest first. The rest of `profile` is filled in.
[[nodiscard]] std::vector<std::string> findings_of(const Profile& profile, const Tally& tally,
                                                   const Estimate& estimate, const Target& target);

}  // namespace tw::profiling
