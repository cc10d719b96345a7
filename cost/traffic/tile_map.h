#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cost/traffic/edge.h"
#include "cost/traffic/stacking.h"
#include "cost/traffic/tile_walk.h"

namespace tw {

/// What one cell of the source gives to one pass of a pipe.
struct Feed {
  int cell = 0;  ///< -1 for padding.
  int tiles = 0;
  int runs = 0;   ///< Stretches of tiles that are neighbours in the source's memory.
  int turns = 0;  ///< Times that the pipe comes to this cell from another.
  int first = 0;  ///< Where in the pass its tiles begin,
  int end = 0;    ///< and end.
};

/// A fixed sequence of the tiles in one window of the source, sent once for each window.
struct TilePipe {
  std::vector<Feed> feeds;
  std::vector<Stop> stops;  ///< One, but for a streamed stack.
  int passes_per_stop = 1;
  std::int64_t tiles = 0;
  std::int64_t period = 0;  ///< The fewest tiles of which it is a repetition.
  /// How far back every run starts from the end of the one before, not counting a new start after
  /// the last tile of the window. 0 if there are no others, and -1 if they differ.
  std::int64_t step_back = 0;

  /// True when it goes through one buffer piece by piece, at most sending a piece again.
  [[nodiscard]] bool ascends(std::int64_t piece) const {
    return feeds.size() == 1 && (step_back == 0 || step_back == piece);
  }
};

/// How the tiles of an edge travel.
struct TileMap {
  std::vector<TilePipe> pipes;
  /// The largest piece of which every run is made: it divides their lengths and offsets.
  std::int64_t piece = 1;
  /// What the backend takes for `piece` when it spreads a prologue. It can be too large.
  std::int64_t spread_piece = 1;
  bool padded = false;
  bool reads_every_cell = true;  ///< Of the source. An unpad can drop all that a cell holds.
  /// Each cell of the source feeds one pipe, in the order in which it makes its tiles.
  bool in_order = true;
  std::optional<EdgeFault> fault;  ///< If set, nothing else is.
};

/// Takes any edge, however wrong or large.
[[nodiscard]] TileMap map_tiles(const RoutedEdge& edge);

/// The tiles of one pass of the pipe that starts at `cell`; none if no pipe does. False if they do
/// not repeat as the edge's kernel broadcast says.
bool list_pipe(const RoutedEdge& edge, TileWalk& walk, int cell, std::vector<Slot>& slots);

}  // namespace tw
