#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "analysis/simulator/machine.h"
#include "analysis/simulator/simulation.h"
#include "analysis/simulator/timeline.h"

namespace tw::sim {

/// Called often, with the number of events so far. It may throw.
using Poll = std::function<void(std::int64_t)>;

inline constexpr std::int64_t kPatienceEvents = 30'000'000;

struct Run;

struct RunOptions {
  bool trace = false;
  bool every_input = false;
  Poll poll;
  /// An epoch that has not settled after this many events ends there, once a few inputs are
  /// done, and is extended at their pace.
  std::int64_t patience = kPatienceEvents;
  /// The finished run of a machine that differs only in its routes. Once this one has been seen to
  /// keep time with it, that run is returned.
  const Run* twin = nullptr;
};

/// A core or a pipe that can go no further.
struct Stall {
  enum class Cause : std::uint8_t {
    operand_missing,  ///< A core waits for `pipe`.
    output_full,      ///< A core waits for room in `store`.
    source_empty,     ///< A pipe waits for `store` to be filled.
    source_held,      ///< A pipe waits for another reader to finish an older group of `store`.
    input_full,       ///< A pipe waits for room on a core.
    queue_full,       ///< A pipe waits for a free entry of `store`.
  };
  Cause cause = Cause::operand_missing;
  int core = kNone;
  int pipe = kNone;
  int store = kNone;
  int input = 0;
  std::int64_t tiles_missing = 0;
};

struct Run {
  double end = 0;  ///< Including the skipped inputs.
  int inputs_done = 0;
  double first_input = 0;
  double last_input = 0;
  SkippedInputs skipped;
  std::int64_t events = 0;
  std::vector<double> input_ends;  ///< When each input was done, up to the skipped ones.
  bool is_twins = false;           ///< See RunOptions::twin.
  std::vector<ActivityTimes> op_times;
  std::vector<std::vector<Span>> op_spans;
  /// After a deadlock: each waits for the next, and the last for the first. If instead the last is
  /// a write to a queue that nothing frees, the chain ends there.
  std::vector<Stall> ring;
};

/// Runs `machine` from empty buffers to its last tile, or to a deadlock.
[[nodiscard]] Run run_machine(const Machine& machine, const RunOptions& options);
/// Runs only as many inputs as decide whether it deadlocks: usually one.
[[nodiscard]] Run run_for_deadlock(const Machine& machine, const Poll& poll);

}  // namespace tw::sim
