#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <vector>

#include "analysis/executor/chip_state.h"
#include "analysis/executor/op_error.h"
#include "arch/numerics.h"
#include "netlist/package.h"
#include "support/error.h"
#include "support/monitor.h"
#include "support/npz.h"

namespace tw {

inline constexpr std::int64_t kMaxRandomSamples = 1 << 16;

struct RunOptions {
  /// Compute in float32 from the unrounded constants, instead of rounding as the netlist says.
  bool exact = false;
  bool keep_queues = false;
  bool measure_errors = false;
  /// For a compiled model: compute exactly as well, and warn of each output that rounding spoils.
  bool verify = false;
  bool wide_accumulation = false;  ///< The chip can sum in Float32, which a remedy may then ask.
  int threads = 0;                 ///< 0 for one per core. Results do not depend on it.
  Monitor monitor;
  /// By default those of the first chip that the netlist names, under its usual runtime.
  std::optional<Numerics> numerics;
  /// Computes the rounded outputs in place of this CPU. What it returns also reads the stores.
  std::function<TileReader(const DeviceCall&)> device;
  /// Of a model that keeps state, whose samples are then calls, one after another.
  ChipState state;
  /// Gives `RunResult::state`. Errors are then not measured. A device keeps its own, and is asked
  /// for it only with `fetch_state`.
  bool keep_state = false;
  bool fetch_state = false;
};

struct RunResult {
  Arrays outputs;
  /// With `keep_queues`: every queue that the host fills or reads, as `[entries, t, rows,
  /// columns]`.
  Arrays queues;
  std::vector<OpError> errors;  ///< With `measure_errors`.
  Problems warnings;
  ChipState state;  ///< After the last sample.
};

/// Runs `package` on the CPU. If it has host bindings, arrays go by the model's names and shapes,
/// perhaps with a leading axis of samples. If not, they go by queue, as `[entries, t, rows,
/// columns]`. Throws BadInput for wrong arrays, and Refusal for a netlist that computes nothing.
[[nodiscard]] RunResult run(const Package& package, const Arrays& inputs,
                            const RunOptions& options = {});

/// The same on seeded values, in every queue that the host fills and `package` has no constant
/// for. Outputs go by queue, with `samples` entries each.
[[nodiscard]] RunResult run_random(const Package& package, std::uint64_t seed, std::int64_t samples,
                                   const RunOptions& options = {});

/// The outputs' shapes and dtypes, and the errors if they were measured.
[[nodiscard]] nlohmann::ordered_json run_json(const RunResult& result);

}  // namespace tw
