#pragma once

// The rules that hold for an op and for a step of a fused op alike.

#include "arch/target.h"
#include "ir/findings.h"

namespace tw {

/// Such a format takes two places in the dest register for each value.
[[nodiscard]] constexpr bool is_wide(DataFormat acc_format) {
  return acc_format == DataFormat::Float32 || acc_format == DataFormat::Int32;
}

[[nodiscard]] constexpr bool is_quantizing(OpKind kind) {
  return kind == OpKind::quantization || kind == OpKind::requantization ||
         kind == OpKind::dequantization;
}

void require_dest_fit(Extent ublock, DataFormat acc_format, const Target& target,
                      Findings& findings);

void check_kernel_attributes(OpKind kind, const Attributes& attributes, const Blocking& blocking,
                             Findings& findings);

}  // namespace tw
