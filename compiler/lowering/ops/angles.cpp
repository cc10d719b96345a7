#include "compiler/lowering/ops/angles.h"

#include <numbers>

#include "compiler/lowering/arrange.h"
#include "compiler/lowering/ops/elementwise.h"

namespace tw::lowering {
namespace {

/// The nearest to 2 pi that bfloat16 holds, so that taking it off rounds nothing.
constexpr float kShortTurn = 6.28125F;
constexpr double kTurn = 2 * std::numbers::pi;
constexpr int kMostTurns = 128;

/// `height` where `x` is positive, and otherwise 0.
StepOperand step_up(Expression& steps, StepOperand x, float height) {
  return steps.clamped(steps.times(x, steps.constant(0x1p30F)), height);
}

/// Long division: the chip cannot round to an integer.
Tiled remainder(Builder& builder, Tiled size, double most) {
  int turns = 1;
  while (turns < kMostTurns && turns * double{kShortTurn} < most) turns *= 2;
  while ((turns /= 2) > 0) {
    size = expressed(builder, size,
                     [part = kShortTurn * static_cast<float>(turns)](Expression& steps) {
                       const StepOperand x = Expression::input();
                       steps.minus(x, step_up(steps, steps.minus(x, steps.constant(part)), part));
                     });
  }
  return size;
}

}  // namespace

Value with_turns_removed(Builder& builder, OpKind function, const Value& x, const Bounds& bounds) {
  const auto first_new = static_cast<NodeId>(builder.dataflow().nodes.size());
  // The series would overflow on huge padding.
  const Value given{x.shape, cleaned(builder, settled(builder, x), kAxes)};
  const Value size = bounds.least < 0 ? unary(builder, OpKind::abs, given) : given;
  Value angle{x.shape, remainder(builder, *size.on_chip(), bounds.magnitude())};
  if (bounds.magnitude() > kShortTurn) {
    const Value removed = binary(builder, OpKind::subtract, size, angle);
    const Value shortfall = Value::scalar(static_cast<float>((kTurn / kShortTurn) - 1));
    angle = binary(builder, OpKind::subtract, angle,
                   binary(builder, OpKind::multiply, removed, shortfall));
  }
  Tiled result = applied(builder, function, *angle.on_chip());
  result.zeroed = {};  // The series do not give 0 at 0.
  if (function == OpKind::sine && bounds.least < 0) {
    const Tiled sign = expressed(builder, *given.on_chip(), [](Expression& steps) {
      const StepOperand twice = step_up(steps, Expression::input(), 2);
      steps.minus(twice, steps.constant(1));
    });
    result.edge = combined(builder, OpKind::multiply, sign.edge, result.edge);
  }
  builder.note_padding(result);
  builder.keep_plain(first_new, result.edge.from);
  return {x.shape, std::move(result)};
}

}  // namespace tw::lowering
