#pragma once

#include <span>

#include "arch/kernels/formula.h"
#include "arch/kernels/measurements.h"
#include "support/monitor.h"

namespace tw {

/// Fits a formula to the measurements of one FormulaKey on one architecture, for the least mean
/// relative error. The same measurements always give the same formula.
[[nodiscard]] Formula fit_formula(std::span<const Measurement> measurements, Cycles tile_product,
                                  const Monitor& monitor = {});

}  // namespace tw
