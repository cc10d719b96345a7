#pragma once

#include <memory>
#include <string_view>

#include "arch/kernels/formula.h"

namespace tw {

/// The formulas that were fitted to silicon, and are compiled in.
[[nodiscard]] const KernelFormulas& builtin_kernel_formulas();

/// Prices the kernels of `arch` by `own`, and by the built-in formulas where `own` has none. A
/// kernel that was never measured takes its nearest kin's formula: see docs/cost-model.md.
[[nodiscard]] std::shared_ptr<const KernelModel> fitted_kernel_model(
    std::string_view arch, Cycles tile_product, const KernelFormulas& own = {});

}  // namespace tw
