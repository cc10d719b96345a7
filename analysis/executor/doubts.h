#pragma once

#include <optional>
#include <string>

#include "analysis/executor/run.h"

// Whether a run's outputs can be trusted and, if not, which op is to blame and what cures it.

namespace tw::executor {

/// An output whose relative L2 error against an exact run is greater gets a warning.
inline constexpr double kMostSilentError = 0.05;

/// A run of a compiled model, and the means to make others like it.
struct ModelRun {
  const Package& package;
  const Arrays& inputs;
  const RunOptions& options;
  /// Its outputs hold floats, whatever their dtype.
  std::function<RunResult(const Package&, const Arrays&, const RunOptions&)> run;
};

/// A warning for each of `outputs` that is not finite or, under `verify`, far from exact.
[[nodiscard]] Problems doubts_about(const Arrays& outputs, const ModelRun& model);

/// A warning if `array` holds an infinity or NaN.
[[nodiscard]] std::optional<Problem> not_finite(const std::string& name, const Array& array);

}  // namespace tw::executor
