#pragma once

// The rules that hold for an op and for a step of a fused op alike.

#include "arch/target.h"
#include "ir/findings.h"

namespace tw {

/// Such a format takes two places in the dest register for each value.
[[nodiscard]] constexpr bool is_wide(DataFormat acc_format) {
  return acc_format == DataFormat::Float32 || acc_format == DataFormat::Int32;
}

[[nodiscard]] inline bool is_quantizing(const ChipOp& kind) {
  return kind == OpKind::quantization || kind == OpKind::requantization ||
         kind == OpKind::dequantization;
}

/// Float16 and the block floats that share its exponent width.
[[nodiscard]] constexpr bool has_short_exponent(DataFormat format) {
  using enum DataFormat;
  return format == Float16 || format == Bfp8 || format == Bfp4 || format == Bfp2;
}

/// The most tiles that a ublock may have when it accumulates in `acc_format`.
[[nodiscard]] inline int dest_capacity(DataFormat acc_format, const Target& target) {
  return is_wide(acc_format) ? target.core.dest_tiles / 2 : target.core.dest_tiles;
}

/// Whether a kernel can transpose the tiles of this operand, as a netlist counts them.
[[nodiscard]] bool can_transpose(const ChipOp& kind, int operand, DataFormat format,
                                 const Features& features);

/// One side of an operand, in tiles, must stay within an `int`.
void require_side(double tiles, Findings& findings);
/// For an op that keeps sums in its `intermed_df`.
void require_summable(const Op& op, Findings& findings);

void require_dest_fit(Extent ublock, DataFormat acc_format, const Target& target,
                      Findings& findings);

void check_kernel_attributes(const ChipOp& kind, const Attributes& attributes,
                             const Blocking& blocking, Findings& findings);

}  // namespace tw
