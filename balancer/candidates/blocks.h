#pragma once

#include <vector>

#include "arch/target.h"
#include "ir/schedule.h"

namespace tw {

/// True when `grid` lies within the chip one way round or the other.
[[nodiscard]] bool fits_chip(Extent grid, Extent chip);

/// True when `tms` repeat a tensor down the rows or from slice to slice.
[[nodiscard]] bool is_repeated(const Tms& tms);

/// A way to cut a result over cores: the padding that it needs, if any, and the grid.
struct Spread {
  Extent grid;
  Extent padding{0, 0};
};

/// The grids that divide one band of `node`, and those that a little padding would make divide it.
[[nodiscard]] std::vector<Spread> spread_choices(const Node& node, Streaming streaming,
                                                 bool may_pad, Extent chip);

enum class Bands : std::uint8_t {
  suiting_readers,  ///< Only those that cost the op's readers no speed.
  any_legal,
};

/// No streaming first, then a range of factors along each axis that allows it.
[[nodiscard]] std::vector<Streaming> streaming_choices(const Dataflow& dataflow, NodeId id,
                                                       const Readers& readers, Bands bands);

/// The few largest ublocks that divide `block` and fit dest.
[[nodiscard]] std::vector<Extent> ublock_choices(const Dataflow& dataflow, const Node& node,
                                                 Extent block, const Target& target);

/// Ascending. Just 1 for an op that sums over nothing.
[[nodiscard]] std::vector<int> u_kt_choices(const Dataflow& dataflow, const Node& node);

}  // namespace tw
