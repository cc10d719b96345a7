#pragma once

#include <string>
#include <vector>

#include "compiler/calibration/pipes.h"
#include "cost/runtime.h"

namespace tw {

/// A time that was measured on a netlist: its period, or one op's kernel alone.
struct NetlistTime {
  std::string name;  ///< Of the netlist.
  std::string op;    ///< Empty for the period.
  Netlist netlist;
  double cycles = 0;
};

/// A reordered window's size, at which its pipe reaches some rate.
struct WindowRate {
  double bytes = 0;
  double bytes_per_cycle = 0;
};

/// What silicon has shown of data movement and of fused ops.
struct MovementMeasurements {
  std::vector<PipeRate> pipes;
  std::vector<WindowRate> windows;
  std::vector<NetlistTime> times;
};

/// Reads `pipe_rates.tsv`, and `measurements.tsv` with the netlists that it names. Throws BadInput.
[[nodiscard]] MovementMeasurements read_movement(const std::string& folder, const Target& target);

/// Fits the pipes, the windows and the fused kernels. Periods and other kernels are left out, to
/// judge the result.
[[nodiscard]] Platform fit_movement(const MovementMeasurements& measured, Platform target);

struct MovementScore {
  // Shares of the pipes, as simulated. A bucket is 4 bytes a cycle wide.
  double same_bucket = 0;
  double within_a_bucket = 0;
  std::vector<double> modelled;  ///< For each of the measured times. Periods are simulated.
};

[[nodiscard]] MovementScore score_movement(const MovementMeasurements& measured,
                                           const Platform& target);

}  // namespace tw
