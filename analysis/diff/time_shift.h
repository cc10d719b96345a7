#pragma once

#include <string>
#include <vector>

#include "cost/epoch_time.h"
#include "netlist/epochs.h"
#include "netlist/timing/estimate.h"

namespace tw {

/// One quantity, before and after.
struct Shift {
  std::string name;
  double before = 0;
  double after = 0;

  [[nodiscard]] double change() const { return after - before; }
};

/// Runs of epochs that hold the same ops in both netlists, as far as the two share ops.
struct Stretch {
  std::vector<std::string> epochs_before;
  std::vector<std::string> epochs_after;
  std::string limiter_before;  ///< Of the epoch that takes longest.
  std::string limiter_after;
  Shift cycles;  ///< For each sample.
};

/// Where the modelled time went between two netlists. `by_cause` and `stretches` each add up to the
/// cycles for each sample of all the epochs.
struct TimeShift {
  Shift cycles_per_sample;
  Shift samples_per_second;
  Shift latency_cycles;
  Shift epochs;
  /// Epoch switches, prologues, pipeline fill, and periods by the kind of their limiter.
  std::vector<Shift> by_cause;
  std::vector<Stretch> stretches;
  /// The ops in both whose pace differs, the largest change first.
  std::vector<Shift> op_paces;
};

/// A netlist's epochs with their estimates, in one order.
struct TimedEpochs {
  std::vector<Epoch> epochs;
  Estimate estimate;
};

[[nodiscard]] TimeShift time_shift(const TimedEpochs& before, const TimedEpochs& after);

}  // namespace tw
