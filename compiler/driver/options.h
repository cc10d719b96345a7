#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "arch/target.h"
#include "balancer/balance.h"
#include "compiler/host_queues.h"
#include "compiler/precision.h"
#include "support/npz.h"

namespace tw {

inline constexpr int kDefaultMicrobatch = 64;
inline constexpr int kMaxMicrobatch = 1 << 15;

/// A target as the user named it, which a compiled folder remembers.
struct TargetRequest {
  std::string spec;  ///< A built-in name, or the path of a YAML file.
  TargetOptions options;
};

/// False when `spec` is to be read as a path.
[[nodiscard]] bool is_builtin_target(const std::string& spec);

/// How far rounding may move a model's outputs.
struct ErrorBudget {
  double max_error = 0;  ///< Each output's relative L2 error against an exact run.
  std::shared_ptr<const Arrays> calibration;  ///< Samples of the inputs, as `run` takes them.
};

/// Throws BadInput unless the two come together, and the error is a positive number.
[[nodiscard]] std::optional<ErrorBudget> error_budget(std::optional<double> max_error,
                                                      std::optional<Arrays> calibration);

struct CompileOptions {
  Precision precision;            ///< Rebalancing keeps the netlist's own.
  std::optional<int> microbatch;  ///< By default kDefaultMicrobatch, or the netlist's own.
  HostQueueMemories memories;     ///< Rebalancing keeps the netlist's own.
  Policy policy = Policy::optimal;
  Overrides overrides;
  bool rewrites = true;  ///< See BalanceOptions.
  int threads = 0;       ///< 0 for one on each core. The result does not depend on it.
  Tuning tuning;
  /// With one, `precision` is only where the search for a faster one starts.
  std::optional<ErrorBudget> budget;
};

/// Options as they are typed. An empty one keeps its default.
struct OptionWords {
  std::string format;
  std::string weight_format;
  std::string fidelity;
  std::string policy;
  std::optional<std::int64_t> microbatch;
  std::optional<std::int64_t> threads;
  std::string input_memory;
  std::string output_memory;
  bool approximate = false;
};

/// The chip's name for what PyTorch, numpy or ttnn call `name`, as `Float16_b` for `bfloat16`. Any
/// other name comes back as it is.
[[nodiscard]] std::string chip_format_name(std::string_view name);

/// Ignores letter case. Throws BadInput, listing every word that is wrong and what it may be.
[[nodiscard]] CompileOptions parse_options(const OptionWords& words);

[[nodiscard]] std::string_view name_of(Policy policy);

}  // namespace tw
