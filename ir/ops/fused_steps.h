#pragma once

#include <algorithm>

#include "arch/target.h"
#include "ir/epoch.h"
#include "ir/findings.h"

namespace tw {

// Questions about the steps of a fused op, as a netlist states them.

/// A matmul or a reduce sweeps its whole inner dimension, so nothing can follow it in one pass.
[[nodiscard]] inline bool sweeps(const SubOp& step) { return step.kind.traits().u_kt_choices > 0; }

[[nodiscard]] inline bool reads(const SubOp& step, Register reg) {
  return std::ranges::find(step.operands, reg, &SubOperand::source) != step.operands.end();
}

/// The step that reads `operand` first, and so decides its order; or null.
[[nodiscard]] inline const SubOp* first_reader(const FusedOp& fused, int operand) {
  for (const std::vector<SubOp>& schedule : fused.schedules) {
    for (const SubOp& step : schedule) {
      if (reads(step, {Register::Kind::input, operand})) return &step;
    }
  }
  return nullptr;
}

[[nodiscard]] inline DataFormat format_in(Register reg, const Op& op) {
  if (reg.kind == Register::Kind::input) return op.operands[reg.index].format;
  return reg.kind == Register::Kind::dest ? op.acc_format : op.intermed_format;
}

/// These binary steps run on the vector unit, with both operands in dest.
[[nodiscard]] bool is_binary_sfpu(const SubOp& step, const Op& op);

/// The rules on the steps of `fused`, as `op` runs them. `op` must have the operands that it takes.
void check_fused(const Op& op, const FusedOp& fused, const Target& target, Findings& findings);

}  // namespace tw
