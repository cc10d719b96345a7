#include "netlist/mapping/operand_role.h"

#include <algorithm>

#include "ir/ops/fused_encoding.h"

namespace tw {
namespace {

bool feeds_narrow_step(const Compute& op, int operand) {
  return std::ranges::any_of(op.steps, [&](const Step& step) {
    return is_narrow(step, op.steps) &&
           std::ranges::any_of(step.operands, [&](const StepOperand& read) {
             return read.external && read.index == operand;
           });
  });
}

}  // namespace

OperandRole role_of(const Compute& op, int operand) {
  const Attributes& attributes = op.attributes;
  if (op.sparse) return {.follows_rows = false};
  switch (op.kind) {
    case OpKind::matmul:
      if (operand >= 2) return {};
      return {.follows_rows = operand == 0,
              .follows_cols = operand == 1,
              .slices = attributes.accumulate ? std::max(1, attributes.z) : 1};
    case OpKind::depthwise:
      return {.follows_rows = operand != 1};
    case OpKind::reduce:
      return {.follows_rows = attributes.dim != Axis::r,
              .follows_cols = attributes.dim != Axis::c,
              .slices = attributes.dim == Axis::z ? attributes.z : 1};
    case OpKind::fused_op: {
      const bool narrow = feeds_narrow_step(op, operand);
      return {.follows_cols = !narrow, .narrow = narrow};
    }
    default:
      return {};
  }
}

bool can_spread(const Compute& op, Axis axis) {
  if (op.kind == OpKind::splice) return op.splice_axis != axis;
  // The backend multicasts a depthwise's operand 0 along each row of cores, as it does a matmul's.
  if (op.kind == OpKind::depthwise) return axis == Axis::r;
  return op.kind != OpKind::reduce || op.attributes.dim != axis;
}

bool can_stream(const Compute& op, Axis axis) {
  if (op.frozen || op.kind == OpKind::embedding) return false;
  if (op.sparse) return axis == Axis::r;
  return can_spread(op, axis);
}

}  // namespace tw
