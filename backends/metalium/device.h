#pragma once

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

/// Runs the kernels for `samples` entries of each input, in a child process. Throws Refusal for a
/// hang or a crash, and BadInput if something is not installed.
[[nodiscard]] DeviceResult run_on_device(const Netlist& netlist, const Target& target,
                                         const TileReader& inputs, std::int64_t samples,
                                         const DeviceOptions& options, const Monitor& monitor = {});

}  // namespace tw::metalium
