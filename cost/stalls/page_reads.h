#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/blocking.h"
#include "ir/tm.h"

namespace tw {

/// Where the tiles of one page come in the sequence that a core of the reader takes for one input.
/// A page is the run of t-slices that a producer sends, and frees, as one piece.
struct PageRead {
  std::int64_t begin = 0;       ///< The earliest position on any core, in tiles.
  std::int64_t end = 0;         ///< Just past the latest position on any core.
  std::int64_t most_tiles = 0;  ///< What the busiest core takes of it; 0 when no core does.

  bool operator==(const PageRead&) const = default;
};

/// For each page of `page_slices` slices of `source`, when it is read through `tms` in the blocking
/// `scan`. Positions are rounded outwards to the ublocks of `scan`.
[[nodiscard]] std::vector<PageRead> page_reads(TileShape source, int page_slices,
                                               std::span<const Tm> tms, const Blocking& scan);

}  // namespace tw
