#pragma once

#include <map>
#include <vector>

#include "netlist/epochs.h"

namespace tw::executor {

struct ValueRange {
  float low = -1;
  float high = 1;
};

/// Ranges for the queues that the host fills, under which a deep netlist stays finite, roots and
/// logarithms meet positive numbers, and inputs still reach the outputs. They follow from the
/// arithmetic alone: blocking, streaming, NOPs, fusion and epoch cuts do not change them.
[[nodiscard]] std::map<const Queue*, ValueRange> value_ranges(const std::vector<Epoch>& epochs);

}  // namespace tw::executor
