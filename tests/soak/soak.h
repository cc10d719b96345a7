#pragma once

#include <cmath>
#include <cstdint>
#include <string>

#include "compiler/driver/compiled.h"

namespace tw {

/// What became of one random graph on one target.
struct SoakResult {
  /// The largest error of an exact run, as a share of its output's norm.
  static constexpr double kErrorLimit = 1e-3;
  /// The largest difference between simulated and estimated time, as a share of the estimate.
  static constexpr double kTimeLimit = 0.10;

  std::string refusal;  ///< Why it did not compile or run; the other fields then mean nothing.
  int microbatch = 1;
  bool deadlocks = false;
  double error = 0;
  double simulated_over_estimated = 1;
  int l1_buffers = 0;
  int nop_buffers = 0;
  int queue_buffers = 0;
  bool deadlocks_unbuffered = false;
  double unbuffered_over_buffered = 1;  ///< In simulated time.

  /// Why the netlist is missing or wrong, in words; empty when it is right.
  [[nodiscard]] std::string fault() const;
  [[nodiscard]] bool is_mistimed() const {
    return std::abs(simulated_over_estimated - 1) > kTimeLimit;
  }
  /// True when the netlist hangs, or loses more than 5%, once its buffering is removed.
  [[nodiscard]] bool needs_its_buffers() const {
    return deadlocks_unbuffered || unbuffered_over_buffered > 1.05;
  }
};

/// Compiles `random_graph(seed)` on one thread, at a microbatch that the seed also chooses. The
/// simulator judges progress and pace, and the graph's own interpreter judges the outputs.
[[nodiscard]] SoakResult soak(std::uint64_t seed, const TargetRequest& target);

/// The netlist of `compiled` without the NOPs and queues that its fork-joins got, and with
/// default buffers between ops.
/// It is fit only for the simulator.
[[nodiscard]] Netlist without_buffering(const Compiled& compiled);

}  // namespace tw
