#include "arch/kernels/kernel_model.h"

#include <array>

#include "support/text.h"

namespace tw {

std::string_view name_of(Kernel kernel) {
  constexpr auto kOwnNames =
      std::to_array<std::string_view>({"matmul_sparse", "reduce_r", "reduce_c", "reduce_z"});
  const int own = static_cast<int>(kernel) - kOpKindCount;
  return own >= 0 ? kOwnNames[own] : name_of(kind_of(kernel));
}

std::optional<Kernel> parse_kernel(std::string_view name) {
  for (int index = 0; index < kKernelCount; ++index) {
    const auto kernel = static_cast<Kernel>(index);
    if (kernel == kernel_of(OpKind::reduce) || kernel == kernel_of(OpKind::fused_op)) continue;
    if (equal_ignoring_case(name_of(kernel), name)) return kernel;
  }
  return std::nullopt;
}

double KernelShape::tile_products() const {
  if (kernel == Kernel::matmul_sparse) {
    return static_cast<double>(nz_tiles) * mblock.cols * ublock.cols;
  }
  const bool dense = kernel == kernel_of(OpKind::matmul) || kernel == kernel_of(OpKind::depthwise);
  return dense ? t * tiles() * static_cast<double>(m_k) * u_kt : 0;
}

}  // namespace tw
