#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/simulator/engine.h"
#include "analysis/simulator/machine.h"

namespace tw::sim {

/// A place in a list that repeats for each input.
struct Cursor {
  int input = 0;
  int step = 0;

  void advance(std::size_t steps) {
    if (static_cast<std::size_t>(++step) < steps) return;
    step = 0;
    ++input;
  }
};

// Tile counts run on from the start of the epoch.

struct CoreState {
  Cursor next;
  Activity activity = Activity::busy;
  int operand = kNone;  ///< What it is starved of.
  double since = 0;
  std::vector<std::int64_t> popped;
};

struct StoreState {
  std::int64_t readable = 0;
  std::int64_t freed = 0;
};

struct PipeState {
  Cursor next;
  Cursor released;           ///< Pieces from here to `next` are on their way out of their sources.
  std::int64_t leaving = 0;  ///< The tiles of those pieces.
  std::int64_t sent = 0;
  std::int64_t arrived = 0;
  std::int64_t room = 0;  ///< How far `sent` could go when last looked at.
  double next_turn = 0;   ///< Its own rate allows no burst before this.
  double last_departure = 0;
  double last_arrival = 0;
};

/// Where every tile of a Machine is. It knows nothing of time.
struct MachineState {
  explicit MachineState(const Machine& source);

  /// What keeps a pipe from sending its next piece.
  [[nodiscard]] std::optional<Stall::Cause> obstacle(int pipe_index);
  /// Frees what every reader of a store has passed. True when that was something.
  bool free_read_tiles(int store_index);
  /// See Run::ring. Empty when every core and pipe has done `inputs`.
  [[nodiscard]] std::vector<Stall> ring_of_waits(int inputs);

  const Machine& machine;
  std::vector<CoreState> cores;
  std::vector<StoreState> stores;
  std::vector<PipeState> pipes;
  std::vector<std::int64_t> kept;  ///< For each tap, the earliest tile that it has yet to read.
};

}  // namespace tw::sim
