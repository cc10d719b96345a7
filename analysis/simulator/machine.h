#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "analysis/simulator/kernel_script.h"
#include "netlist/netlist.h"

/// An epoch as the hardware runs it: kernels on cores, the buffers that they fill, and the pipes
/// between them. Parts refer to each other by their index in the Machine.
namespace tw::sim {

inline constexpr int kNone = -1;
inline constexpr std::int64_t kUnbounded = std::numeric_limits<std::int64_t>::max() / 4;

struct Core {
  int op = 0;  ///< In Epoch::ops.
  int script = 0;
  std::vector<int> pipes;  ///< By operand; kNone for one that stays in L1.
  int store = kNone;       ///< Its output buffer.
};

/// Holds tiles until all their readers have them: one core's output buffer, or one buffer of a
/// queue that is written and read in the same epoch.
struct Store {
  int op = 0;  ///< Whose output it holds.
  const Queue* queue = nullptr;
  int writer = 0;  ///< A core; for a queue, a pipe.
  std::int64_t tiles_per_input = 0;
  std::int64_t capacity = 0;
  std::int64_t group = 1;  ///< Tiles become readable, and are freed, this many at a time.
  bool lockstep = false;   ///< Only the oldest group is readable.
  bool frees = true;
  std::vector<int> taps;
};

/// A claim on a NoC link, a DRAM channel or the like.
struct Load {
  int resource = 0;
  double cycles_per_tile = 0;
};

/// One pipe's connection to one of its sources.
struct Tap {
  int pipe = 0;
  int store = kNone;       ///< kNone for a source that is always ready.
  std::int64_t first = 0;  ///< The earliest tile of an input that it reads.
  std::vector<Load> loads;
  double latency = 0;
};

/// Tiles that travel together. Positions count the source's tiles from the start of the input.
struct Piece {
  int tap = 0;
  int tiles = 0;
  int begin = 0;
  int end = 0;
  std::int64_t keep = 0;  ///< The earliest position that the tap reads after this piece.
};

/// Delivers tiles in a fixed order: an operand to a core or to a multicast row or column of cores,
/// or an output to one buffer of a queue.
struct Pipe {
  int op = 0;  ///< The reader; for a write, the writer.
  int operand = kNone;
  const Queue* queue = nullptr;  ///< What a write fills.
  std::vector<Piece> pieces;     ///< Of one input.
  std::int64_t tiles_per_input = 0;
  double tile_bytes = 0;
  double cycles_per_tile = 0;  ///< When nothing else is in its way.
  std::int64_t window = 1;     ///< It starts a burst while fewer tiles than this are under way.
  std::vector<int> cores;
  std::int64_t capacity = kUnbounded;  ///< Of each core's input buffer.
  std::int64_t granule = 1;
  int store = kNone;  ///< The queue buffer that a write fills, if this epoch reads it.
};

struct Machine {
  int input_count = 1;
  int ops = 0;
  std::vector<KernelScript> scripts;
  std::vector<Core> cores;  ///< Op by op.
  std::vector<Store> stores;
  std::vector<Tap> taps;
  std::vector<Pipe> pipes;
  int resources = 0;
};

}  // namespace tw::sim
