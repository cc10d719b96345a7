#pragma once

#include "ir/epoch.h"

namespace tw {

/// The most bands of columns that get a weight buffer each. A buffer takes one of a core's DRAM
/// streams.
inline constexpr int kMostBandBuffers = 4;

/// A blocking for a queue whose readers are several, or not known: enough buffers to spread over
/// the DRAM channels, in pieces that most grids can read.
[[nodiscard]] Blocking typical_blocking(TileShape shape);

/// For a view of a cache. It is read a tile row at a time, so each row spans all its buffers.
[[nodiscard]] Blocking cache_blocking(TileShape shape);

/// A blocking for the queue that an op writes. A buffer lies in one DRAM channel, so each core of a
/// small grid gets several. None holds only the last `dropped` tiles, which a reader unpads.
[[nodiscard]] Blocking spill_blocking(const Blocking& producer, Extent dropped = {0, 0});

/// One buffer that holds all of `shape`, in ublocks of `ublock`.
[[nodiscard]] Blocking single_buffer(TileShape shape, Extent ublock);

/// A blocking for a queue of `shape` that only operand `operand` of `reader` reads: each core
/// finds its share in one buffer, in the order in which it needs it.
[[nodiscard]] Blocking blocking_for_reader(TileShape shape, const Op& reader, int operand);

}  // namespace tw
