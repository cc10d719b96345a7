#pragma once

#include <span>
#include <vector>

namespace tw::sim {

/// When one core, or one write to a queue, finished each of its inputs so far.
using FinishTimes = std::vector<double>;

/// How many of its latest inputs a core's pace is measured over, once every core has done `done`.
/// It grows, so that jitter from shared links averages out, and is a multiple of `stride`.
[[nodiscard]] int pace_window(int done, int stride);

/// True when every core that has not done all `input_count` inputs has kept to `period`, over its
/// last two windows. Cores at one pace neither fill nor drain the buffers between them, so the
/// pipeline will go on as it is.
[[nodiscard]] bool is_steady(std::span<const FinishTimes> cores, int input_count, int window,
                             double period);

/// True when a run that has ended its inputs at `ends`, which are not too few to tell, has both the
/// time and the pace that `other` had at that point.
[[nodiscard]] bool keeps_time(const FinishTimes& ends, const FinishTimes& other);

}  // namespace tw::sim
