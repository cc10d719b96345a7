#pragma once

#include <cstdint>

#include "arch/units.h"
#include "cost/traffic/edge.h"
#include "cost/traffic/route_cache.h"
#include "cost/traffic/tile_map.h"

namespace tw {

/// The largest divisor of `piece` that one DRAM request can carry.
[[nodiscard]] std::int64_t largest_dram_piece(std::int64_t piece, Bytes tile);

/// The tiles that the backend writes out of `pipe` when it is cut into `piece`s: all of a short
/// one, and some periods of a long one.
[[nodiscard]] std::int64_t folded_tiles(const TilePipe& pipe, std::int64_t piece,
                                        std::int64_t granule);

/// One stream that reads a queue. Sizes are in tiles.
struct DramRead {
  Bytes tile;
  std::int64_t piece = 1;   ///< The least that can be read at once.
  std::int64_t common = 1;  ///< Divides a phase, and a pass of every pipe from this queue.
  std::int64_t pass = 1;    ///< Of this pipe.
  std::int64_t entry = 1;   ///< In one buffer of the queue.
  std::int64_t granule = 1;
  std::int64_t input_buffer = 1;
  std::int64_t asked = 0;  ///< `input_dram_io_buf_size_tiles`.
  bool multicast = false;
  bool grows = true;  ///< All but an embedding's indices.
};

struct DramBuffer {
  std::int64_t tiles = 0;
  bool is_input_buffer = false;  ///< Otherwise a relay, in front of the input buffer.
  std::int64_t phase_unit = 1;   ///< Each phase carries a multiple of this.
};

[[nodiscard]] DramBuffer dram_buffer(const DramRead& read);

/// The most tiles in a phase that are a multiple of `unit` and, if possible, of `preferred`; 0 if
/// `unit` is too large.
[[nodiscard]] std::int64_t phase_capacity(std::int64_t unit, std::int64_t preferred);

/// The entries in the list of addresses that the first `tiles` of `pipe` are read from.
[[nodiscard]] std::int64_t read_list_length(const RoutedEdge& edge, const TilePipe& pipe,
                                            std::int64_t tiles, std::int64_t piece,
                                            RouteCache& cache);

}  // namespace tw
