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

/// Runs a netlist's real kernels. The netlist and the target must outlive it.
class DeviceRunner {
 public:
  /// Throws Refusal unless the netlist is legal under Metalium.
  DeviceRunner(const Netlist& netlist, const Platform& target, DeviceOptions options,
               const Monitor& monitor = {});

  /// `options`, for runs on this device. It must outlive them.
  [[nodiscard]] RunOptions attached(RunOptions options);
  /// Makes the next run start from the state in its options, and not from that on the device.
  void reset() { device_.reset(); }
  /// Of the latest run.
  [[nodiscard]] const DeviceTime& time() const { return time_; }

 private:
  const Netlist& netlist_;
  const Platform& target_;
  metalium::Device device_;
  std::map<std::pair<std::string, int>, double> modelled_seconds_;  // By program and samples.
  DeviceTime time_;
};

}  // namespace tw
