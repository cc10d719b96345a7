#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "arch/units.h"
#include "netlist/timing/estimate.h"

namespace tw {

/// What a core is doing: computing, waiting for an operand, or waiting for room for its output.
enum class Activity : std::uint8_t { busy, starved, blocked };

/// A stretch of one activity. Times are cycles from the start of the epoch's pipeline.
struct Span {
  Activity activity = Activity::busy;
  int input = 0;
  int operand = -1;  ///< What a starved core waits for.
  double begin = 0;
  double end = 0;
};

/// How an op's first core spent the epoch, up to its last input.
struct SimulatedOp {
  std::string name;
  std::vector<std::string> operands;
  Cycles busy;
  Cycles starved;
  Cycles blocked;
  std::vector<Span> spans;  ///< Only when a trace was asked for.
};

/// The inputs that were not simulated, because the pipeline had settled.
struct SkippedInputs {
  int count = 0;
  double at = 0;  ///< When, as a Span counts time. Later spans do not include `cycles`.
  double cycles = 0;
  bool settled = true;  ///< False when they were dropped only to bound the work.
};

struct SimulatedEpoch {
  std::string name;
  int input_count = 1;
  Cycles switch_time;
  Cycles prologue;
  Cycles first_input;  ///< From the end of the prologue until every op has done one input.
  Cycles period;       ///< The mean time from one input to the next.
  Cycles pipeline;     ///< From the end of the prologue until the last tile is written.
  SkippedInputs skipped;
  bool repeats_earlier =
      false;  ///< It began as an equal epoch did, and was given that one's times.
  std::vector<SimulatedOp> ops;
  std::string busiest;      ///< The op, link or DRAM channel that is in use for longest.
  double busiest_load = 0;  ///< As a share of `pipeline`.

  [[nodiscard]] Cycles total() const { return switch_time + prologue + pipeline; }
};

/// One link of a ring of waits.
struct Wait {
  std::string op;
  std::string waits_for;  ///< The next op of the ring.
  Activity activity = Activity::starved;
  std::string reason;
};

/// A buffer that has to grow.
struct Cure {
  enum class Kind : std::uint8_t { input_buffer, queue_entries };
  Kind kind = Kind::input_buffer;
  std::string name;  ///< The op or the queue.
  int operand = 0;
  std::string producer;
  std::int64_t size = 0;    ///< Tiles for each core, or entries.
  std::int64_t needed = 0;  ///< The least that works, given the other cures.
  Bytes l1_shortfall;       ///< By how much the op then overflows a core; 0 when it fits.
};

struct Deadlock {
  std::string epoch;
  Cycles time;  ///< Of the last thing that happened, from the start of the epoch's pipeline.
  int inputs_done = 0;
  std::vector<Wait> ring;
  /// With all of these the epoch was simulated to its end. Empty when no buffer helps.
  std::vector<Cure> cures;
};

/// After a deadlock, the Throughput is all zeros.
struct Simulation : Throughput {
  /// Up to and including the first epoch that deadlocks.
  std::vector<SimulatedEpoch> epochs;
  std::optional<Deadlock> deadlock;
  double clock_hz = 0;
};

}  // namespace tw
