#pragma once

#include <vector>

#include "analysis/profile/profile.h"
#include "analysis/profile/tally.h"

namespace tw::profiling {

/// The queues of `tally` as the model's tensors, those that are largest or move most first.
[[nodiscard]] std::vector<Profile::LikeTensors> like_tensors(const Netlist& netlist,
                                                             const Tally& tally,
                                                             const ModelNotes& notes);

}  // namespace tw::profiling
