#include "arch/kernels/calibration.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "arch/kernels/fit.h"
#include "arch/kernels/fitted_model.h"
#include "support/arithmetic.h"
#include "support/error.h"
#include "support/hash.h"

namespace tw {
namespace {

const Target& target_for(const std::string& arch, std::span<const Target> targets) {
  const auto found = std::ranges::find(targets, arch, &Target::arch);
  ensure(found != targets.end(), "every architecture has a target");
  return *found;
}

double error_of(const Measurement& row, std::span<const Target> targets) {
  return std::abs((target_for(row.arch, targets).kernels->cycles(row.shape) / row.cycles) - 1);
}

ErrorSummary summarised(std::vector<double> errors) {
  if (errors.empty()) return {};
  std::ranges::sort(errors);
  const std::size_t rows = errors.size();
  return {.rows = static_cast<int>(rows),
          .mean = std::accumulate(errors.begin(), errors.end(), 0.0) / static_cast<double>(rows),
          .p95 = errors[ceil_div(rows * 95, 100U) - 1],
          .worst = errors.back()};
}

Calibration tabulated(std::span<const Measurement> measurements,
                      const std::vector<double>& errors) {
  std::map<std::pair<std::string, Kernel>, std::vector<double>> groups;
  for (std::size_t row = 0; row < errors.size(); ++row) {
    groups[{measurements[row].arch, measurements[row].shape.kernel}].push_back(errors[row]);
  }
  Calibration result{.all = summarised(errors)};
  for (const auto& [key, own] : groups)
    result.by_kernel.push_back({key.first, key.second, summarised(own)});
  return result;
}

}  // namespace

std::vector<Target> calibration_targets(KernelSource kernels, const Target* chosen) {
  std::vector<Target> targets;
  for (const std::string_view arch : kArchNames) {
    targets.push_back(chosen != nullptr && chosen->arch == arch
                          ? *chosen
                          : load_target(arch, {.kernels = kernels}));
  }
  return targets;
}

Calibration calibrate(std::span<const Measurement> measurements, std::span<const Target> targets) {
  std::vector<double> errors;
  for (const Measurement& row : measurements) errors.push_back(error_of(row, targets));
  return tabulated(measurements, errors);
}

KernelFormulas fit_kernels(std::span<const Measurement> measurements,
                           std::span<const Target> targets, const Monitor& monitor) {
  std::map<std::pair<std::string, FormulaKey>, std::vector<Measurement>> groups;
  for (const Measurement& row : measurements)
    groups[{row.arch, FormulaKey::of(row.shape)}].push_back(row);
  KernelFormulas formulas;
  for (const auto& [group, rows] : groups) {
    const auto& [arch, key] = group;
    formulas[arch][key] = fit_formula(rows, target_for(arch, targets).core.tile_product, monitor);
  }
  return formulas;
}

Calibration cross_validate(std::span<const Measurement> measurements,
                           std::span<const Target> targets, const Monitor& monitor) {
  constexpr std::uint64_t kFolds = 4;
  const auto fold_of = [](std::size_t row) { return Hasher().add(row).digest() % kFolds; };
  std::vector<double> errors(measurements.size());
  for (std::uint64_t fold = 0; fold < kFolds; ++fold) {
    std::vector<Measurement> others;
    for (std::size_t row = 0; row < measurements.size(); ++row) {
      if (fold_of(row) != fold) others.push_back(measurements[row]);
    }
    const std::vector<Target> fitted =
        with_formulas(targets, fit_kernels(others, targets, monitor));
    for (std::size_t row = 0; row < measurements.size(); ++row) {
      if (fold_of(row) == fold) errors[row] = error_of(measurements[row], fitted);
    }
  }
  return tabulated(measurements, errors);
}

std::vector<Target> with_formulas(std::span<const Target> targets, const KernelFormulas& formulas) {
  std::vector<Target> fitted(targets.begin(), targets.end());
  for (Target& target : fitted) {
    target.kernels = fitted_kernel_model(target.arch, target.core.tile_product, formulas);
  }
  return fitted;
}

}  // namespace tw
