#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/simulator/machine.h"
#include "cost/traffic/tile_walk.h"

namespace tw::sim {

/// What one pipe sends for each input. `Piece::tap` is an index into `sources`.
struct PieceList {
  struct Source {
    int cell = 0;            ///< Of the op or queue that it reads; -1 for padding.
    std::int64_t first = 0;  ///< See Tap.
  };
  std::vector<Source> sources;
  std::vector<Piece> pieces;
};

/// The limits within which tiles may be treated as one.
struct PieceLimits {
  std::int64_t granule = 1;       ///< The far end makes room for this many at a time.
  std::int64_t group = 0;         ///< The source frees this many at a time; 0 for any number.
  std::int64_t source_tiles = 0;  ///< In one cell, for each input.
  std::int64_t largest = 1;
  /// Tiles may not overtake those of another cell, since other pipes wait for that cell to be free.
  bool keeps_order = false;
};

/// Cuts `slots`, a pipe's tiles in their order, into pieces. Within a granule, the tiles from one
/// group of one cell travel together, at the turn of the last of them, unless it `keeps_order`.
[[nodiscard]] PieceList cut_into_pieces(std::span<const Slot> slots, const PieceLimits& limits);

}  // namespace tw::sim
