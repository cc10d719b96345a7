#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "support/arithmetic.h"

namespace tw {

/// A point in a kernel's work on one input. Ticks are about equally long.
using Tick = std::int64_t;

/// The ticks [from, until) during which a kernel needs something. What it gives up at a tick does
/// not depend on what it waits for at that tick.
struct Hold {
  Tick from = 0;
  Tick until = 0;
};

/// A sequence of holds that repeats, so that a long one takes little room.
struct Holds {
  std::vector<Hold> spans;  ///< Of the first period. None for an operand of no interest.
  std::int64_t each = 1;    ///< The holds in each span.
  Tick period = 0;
  bool together = false;  ///< Each takes its whole span, and not an even share of it.

  [[nodiscard]] Hold operator[](std::int64_t index) const {
    const std::int64_t part = index % each;
    const std::int64_t span = index / each;
    const auto [from, until] = spans[span % std::ssize(spans)];
    const Tick start = from + (span / std::ssize(spans) * period);
    const Tick length = until - from;
    if (together) return {start, start + length};
    return {start + (part * length / each), start + ceil_div((part + 1) * length, each)};
  }
};

/// The order in which a kernel takes and frees its buffers, with all its cores kept in step. Where
/// cores differ, or the order is not known exactly, a hold is widened. That can only delay events,
/// so buffers that serve this walk serve the real one.
struct KernelWalk {
  Tick length = 0;
  Holds slices;                 ///< The output room for each t-slice.
  std::vector<Holds> granules;  ///< For each operand, in the order of arrival.
};

/// For each operand, the granules that a core takes for one input; 0 for one of no interest.
using GranuleCounts = std::span<const std::int64_t>;

}  // namespace tw
