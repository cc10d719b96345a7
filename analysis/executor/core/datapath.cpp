#include "analysis/executor/core/datapath.h"

#include <algorithm>
#include <vector>

#include "analysis/executor/core/vector_unit.h"
#include "analysis/executor/tile_math.h"
#include "arch/rounding.h"

namespace tw::executor {
namespace {

/// `acc_df` only chooses between 32 and 16 bits. At 16, the exponent is as wide as that of the
/// first buffer that is not Float32. (tt-budabackend, compile_trisc.cpp.)
DataFormat dest_format(const Op& op, const FusedOp* fused, RuntimeKind runtime) {
  using enum DataFormat;
  if (op.acc_format == Float32) return Float32;
  std::vector<DataFormat> buffers;
  for (const Operand& operand : op.operands) buffers.push_back(operand.format);
  if (op.kind.product() != nullptr || op.gradient_op ||
      (fused != nullptr && fused->intermediates > 0))
    buffers.push_back(op.intermed_format);
  buffers.push_back(op.out_format);
  for (const DataFormat format : buffers) {
    if (format == Float32 || exponent_bits(format) == 0) continue;
    return exponent_bits(format) == exponent_bits(Float16_b) ? Float16_b : Float16;
  }
  return runtime == RuntimeKind::buda ? Float16 : Float16_b;
}

}  // namespace

std::optional<Datapath> Datapath::of(const Op& op, const FusedOp* fused, const Numerics& numerics) {
  if (op.operands.empty() || is_raw(op.operands.front().format) || is_integer(op.acc_format) ||
      std::ranges::any_of(op.operands, is_integer, &Operand::format) || is_integer(op.out_format) ||
      op.kind.is<chip::Ethernet>()) {
    return std::nullopt;
  }
  Datapath path;
  path.numerics_ = numerics;
  path.matrix_unit_ = {dest_format(op, fused, numerics.runtime), op.fidelity,
                       numerics.misreads_minus_one};
  const bool follows_dest = numerics.runtime == RuntimeKind::metalium && fused != nullptr &&
                            op.acc_format == DataFormat::Float32;
  path.intermed_format_ = follows_dest ? op.acc_format : op.intermed_format;
  return path;
}

void Datapath::unpack(Tile& tile) const {
  const DataFormat dest = matrix_unit_.dest;
  round_to_format(tile, dest == DataFormat::Float32 ? DataFormat::Tf32 : dest);
}

void Datapath::apply(Tile& tile, const chip::Function& own, bool approximate) const {
  if (own.function == OpKind::abs || own.function == OpKind::dropout) {
    apply_function(tile, own, approximate);
  } else if (numerics_.functions == FunctionSet::buda_grayskull) {
    apply_grayskull_function(tile, own, approximate);
  } else if (numerics_.functions == FunctionSet::buda_wormhole) {
    apply_wormhole_function(tile, own, approximate);
  } else {
    apply_metalium_function(tile, own);
    hold(tile);
  }
  round_to_format(tile, matrix_unit_.dest);  // Storing truncates.
}

void Datapath::hold(Tile& tile) const { round_half_away(tile, matrix_unit_.dest); }

void Datapath::pack(Tile& tile, DataFormat format) const {
  // Only the conversion from Float32 rounds.
  if (matrix_unit_.dest == DataFormat::Float16 && format == DataFormat::Float16_b)
    round_to_format(tile, format);
  pack_to_format(tile, format,
                 numerics_.runtime == RuntimeKind::buda ? BlockPacking::rounds_to_6_bits
                                                        : BlockPacking::truncates_to_7_bits);
}

}  // namespace tw::executor
