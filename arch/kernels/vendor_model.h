#pragma once

#include <memory>
#include <string_view>

#include "arch/kernels/kernel_model.h"

namespace tw {

/// Tenstorrent's own formulas and coefficients for `arch`, flaws included.
[[nodiscard]] std::shared_ptr<const KernelModel> vendor_kernel_model(std::string_view arch);

}  // namespace tw
