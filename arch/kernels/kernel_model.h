#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "arch/data_format.h"
#include "arch/op_kind.h"

namespace tw {

/// The architectures that have kernels, as netlists name them.
inline constexpr auto kArchNames = std::to_array<std::string_view>({"grayskull", "wormhole_b0"});

/// A program that a core runs. Each OpKind has one, and these serve the kinds that have several.
enum class Kernel : std::uint8_t { matmul_sparse = kOpKindCount, reduce_r, reduce_c, reduce_z };
inline constexpr int kKernelCount = static_cast<int>(Kernel::reduce_z) + 1;

[[nodiscard]] constexpr Kernel kernel_of(OpKind kind) { return static_cast<Kernel>(kind); }
/// The type that a netlist gives an op that runs `kernel`.
[[nodiscard]] constexpr OpKind kind_of(Kernel kernel) {
  if (kernel == Kernel::matmul_sparse) return OpKind::matmul;
  return kernel > Kernel::matmul_sparse ? OpKind::reduce : static_cast<OpKind>(kernel);
}
[[nodiscard]] std::string_view name_of(Kernel kernel);
[[nodiscard]] std::optional<Kernel> parse_kernel(std::string_view name);

/// The part of each tile that the vector unit computes.
enum class TilePart : std::uint8_t { whole, top_rows, left_columns };

/// What one core does for one input.
struct KernelShape {
  Kernel kernel = kernel_of(OpKind::nop);
  bool approximate = false;
  TilePart part = TilePart::whole;
  DataFormat in_format = DataFormat::Float16_b;
  DataFormat second_format = DataFormat::Float16_b;  ///< Of operand 1, or again of operand 0.
  DataFormat intermed_format = DataFormat::Float16_b;
  DataFormat out_format = DataFormat::Float16_b;
  Fidelity fidelity = Fidelity::HiFi3;
  int t = 1;
  /// The output's blocks; for a reduce along rows or columns, the input's.
  Extent mblock;
  Extent ublock;
  std::int64_t m_k = 1;
  int u_kt = 1;
  int z = 1;  ///< The slices that a reduce along z combines.
  bool l1_acc = false;
  bool bias = false;
  // What a sparse matmul does not skip, over all its t-slices.
  std::int64_t nz_strips = 0;
  std::int64_t nz_ublocks = 0;
  std::int64_t nz_tiles = 0;

  /// In one t-slice.
  [[nodiscard]] double ublocks() const { return static_cast<double>(mblock.area()); }
  [[nodiscard]] double tiles() const { return ublocks() * static_cast<double>(ublock.area()); }
  /// The products of one tile by one tile, for the whole input; 0 for a kernel that makes none.
  [[nodiscard]] double tile_products() const;
};

/// The time of each kernel on one architecture.
class KernelModel {
 public:
  KernelModel() = default;
  KernelModel(const KernelModel&) = default;
  KernelModel& operator=(const KernelModel&) = default;
  virtual ~KernelModel() = default;

  [[nodiscard]] virtual double cycles(const KernelShape& shape) const = 0;
};

}  // namespace tw
