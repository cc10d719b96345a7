#include "compiler/lowering/ops/expression.h"

#include <algorithm>
#include <utility>

#include "compiler/lowering/tiles/tile_moves.h"

namespace tw::lowering {

Expression::Expression(Edge x, TileShape shape, VectorMode vector, AddConstant add_constant)
    : shape_(shape),
      vector_(vector),
      add_constant_(std::move(add_constant)),
      op_{.kind = OpKind::fused_op, .operands = {std::move(x)}} {}

StepOperand Expression::constant(float value) {
  Tensor tile = Tensor::zeros({});
  std::ranges::fill(tile.values, value);
  op_.operands.push_back(then(add_constant_(std::move(tile)), broadcasts({}, shape_)));
  return {.index = static_cast<int>(op_.operands.size()) - 1};
}

StepOperand Expression::relu(StepOperand a) {
  const StepOperand copy = step(OpKind::nop, {a});
  op_.steps.back().attributes.relu_mode = ReluMode::min;
  return copy;
}

StepOperand Expression::clamped(StepOperand a, float most) {
  op_.steps.at(a.index).attributes.copy_relu({.relu_mode = ReluMode::max, .relu_threshold = most});
  return a;
}

StepOperand Expression::polynomial(StepOperand a, std::span<const float> coefficients) {
  StepOperand sum = constant(coefficients.front());
  for (const float coefficient : coefficients.subspan(1)) {
    const StepOperand product = times(sum, a);
    sum = plus(product, constant(coefficient));
  }
  return sum;
}

StepOperand Expression::step(const ChipOp& kind, std::vector<StepOperand> operands) {
  op_.steps.push_back({.name = std::string(name_of(kind.type())),
                       .kind = kind,
                       .attributes = {.vector = is_sfpu(kind) ? vector_ : VectorMode::rc},
                       .operands = std::move(operands),
                       .size = shape_.slice()});
  return {.external = false, .index = static_cast<int>(op_.steps.size()) - 1};
}

}  // namespace tw::lowering
