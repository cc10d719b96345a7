#pragma once

#include <span>
#include <string>
#include <vector>

#include "arch/kernels/formula.h"
#include "arch/kernels/measurements.h"
#include "arch/target.h"
#include "support/monitor.h"

namespace tw {

/// Errors relative to the measured time, as fractions.
struct ErrorSummary {
  int rows = 0;
  double mean = 0;
  double p95 = 0;
  double worst = 0;
};

/// How well a kernel model matches measurements.
struct Calibration {
  ErrorSummary all;
  struct Group {
    std::string arch;
    Kernel kernel;
    ErrorSummary errors;
  };
  std::vector<Group> by_kernel;
};

/// One whole chip of every architecture. A `chosen` target stands for its own architecture.
[[nodiscard]] std::vector<Target> calibration_targets(KernelSource kernels,
                                                      const Target* chosen = nullptr);

// In these, each measurement is judged on the one of `targets` that has its architecture.
[[nodiscard]] Calibration calibrate(std::span<const Measurement> measurements,
                                    std::span<const Target> targets);
[[nodiscard]] KernelFormulas fit_kernels(std::span<const Measurement> measurements,
                                         std::span<const Target> targets,
                                         const Monitor& monitor = {});
/// Predicts each quarter of the measurements by a fit to the other three.
[[nodiscard]] Calibration cross_validate(std::span<const Measurement> measurements,
                                         std::span<const Target> targets,
                                         const Monitor& monitor = {});

[[nodiscard]] std::vector<Target> with_formulas(std::span<const Target> targets,
                                                const KernelFormulas& formulas);

}  // namespace tw
