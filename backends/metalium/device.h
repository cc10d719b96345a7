#pragma once

#include <memory>
#include <optional>
#include <string>

#include "arch/target.h"
#include "netlist/package.h"
#include "support/monitor.h"

namespace tw::metalium {

struct DeviceOptions {
  std::string device;              ///< `card`, `wolfpine`, or the path of ttsim's library.
  std::string python = "python3";  ///< One that has ttnn.
  double timeout_seconds = 900;
};

struct DeviceResult {
  TileReader outputs;  ///< It points into the netlist.
  int samples_at_once = 0;
  std::optional<double> seconds;  ///< For that many, measured; only a card gives it.
};

/// Runs a netlist's kernels in a child process. If the netlist has stores, the device stays open
/// from call to call, and they stay on it. The netlist and the target must outlive this.
class Device {
 public:
  /// Throws BadInput for a wrong option.
  Device(const Netlist& netlist, const Target& target, DeviceOptions options);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  /// The result holds until the next call. Throws Refusal for a hang or a crash, and BadInput if
  /// something is not installed; after that, stores need a `reset`.
  [[nodiscard]] DeviceResult run(const DeviceCall& call, const Monitor& monitor = {});

  /// Makes the next call load the stores from its inputs, as the first does.
  void reset();

 private:
  class Session;

  const Netlist& netlist_;
  const Target& target_;
  DeviceOptions options_;
  std::shared_ptr<Session> session_;  // Null while the device is closed.
  bool lost_stores_ = false;
};

}  // namespace tw::metalium
