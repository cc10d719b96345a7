#pragma once

#include <functional>
#include <span>

#include "ir/dataflow.h"

namespace tw::lowering {

/// Writes a function of one tensor as the steps of one fused op. What lies between the steps never
/// leaves the core, and never gets a block format.
class Expression {
 public:
  /// Adds a constant of one tile to the Dataflow.
  using AddConstant = std::function<Edge(Tensor)>;

  /// `x` delivers `shape`. The vector unit need compute only the part of each tile that `vector`
  /// says.
  Expression(Edge x, TileShape shape, VectorMode vector, AddConstant add_constant);

  [[nodiscard]] static StepOperand input() { return {.index = 0}; }
  [[nodiscard]] StepOperand constant(float value);

  StepOperand plus(StepOperand a, StepOperand b) { return step(OpKind::add, {a, b}); }
  StepOperand minus(StepOperand a, StepOperand b) { return step(OpKind::subtract, {a, b}); }
  StepOperand times(StepOperand a, StepOperand b) { return step(OpKind::multiply, {a, b}); }
  StepOperand apply(const ChipOp& function, StepOperand a) { return step(function, {a}); }
  StepOperand relu(StepOperand a);
  /// Limits the latest step, `a`, to the range from 0 to `most`. The packer does that for nothing.
  StepOperand clamped(StepOperand a, float most);
  /// The highest power comes first.
  StepOperand polynomial(StepOperand a, std::span<const float> coefficients);

  /// Its result is the latest step.
  [[nodiscard]] const Compute& op() const { return op_; }

 private:
  StepOperand step(const ChipOp& kind, std::vector<StepOperand> operands);

  TileShape shape_;
  VectorMode vector_;
  AddConstant add_constant_;
  Compute op_;
};

}  // namespace tw::lowering
