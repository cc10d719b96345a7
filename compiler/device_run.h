#pragma once

#include <optional>

#include "analysis/executor/run.h"
#include "backends/metalium/device.h"
#include "cost/runtime.h"

namespace tw {

using metalium::DeviceOptions;

/// For the samples that the epochs ran at once.
struct DeviceTime {
  int samples = 0;
  double modelled_seconds = 0;
  std::optional<double> measured_seconds;  ///< Only a card's.
};

/// `options`, for a run of `netlist`'s real kernels, which sets `time`. All three must outlive it.
/// Throws Refusal unless the netlist is legal under Metalium.
[[nodiscard]] RunOptions on_device(RunOptions options, const Netlist& netlist,
                                   const Platform& target, const DeviceOptions& device,
                                   DeviceTime& time);

}  // namespace tw
