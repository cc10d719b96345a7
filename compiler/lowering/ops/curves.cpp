#include "compiler/lowering/ops/curves.h"

#include <array>

namespace tw::lowering {
namespace {

/// A function that dies away as the magnitude of `x` grows, as the sixth power of a quintic. That
/// takes a third of the time of the chip's exp, and errs less. Each quintic was fitted for the
/// least error of the whole curve, and six constants are as many as one op can read beside `x`.
struct Tail {
  float end;  ///< Greater magnitudes count as this, which every 16-bit format holds.
  std::array<float, 6> root;
};

/// The chance that a normal variable exceeds the magnitude; and the tanh form's version of that.
constexpr Tail kNormalTail{4.75F,
                           {-0.00031585205F, 0.00267469432F, 0.00051942483F, -0.039725583F,
                            -0.11824873403F, 0.89086249096F}};
constexpr Tail kTanhFormTail{4.5F,
                             {-0.00022211268F, 0.00182600155F, 0.00246728195F, -0.04128454724F,
                              -0.11770858446F, 0.89080570182F}};
/// By how much `x / f(x)` exceeds the magnitude.
constexpr Tail kTanhExcess{
    6,
    {-8.49668811e-5F, 5.13368857e-5F, 0.00547496697F, -0.0151202032F, -0.166267808F, 0.999958349F}};
constexpr Tail kErfExcess{3.25F,
                          {0.00036064919F, 0.0052591343F, -0.01711850487F, -0.02730301404F,
                           -0.18536662261F, 0.98012410427F}};

StepOperand magnitude(Expression& steps, const Tail& tail) {
  return steps.clamped(steps.apply(OpKind::abs, Expression::input()), tail.end);
}

StepOperand tail_at(Expression& steps, const Tail& tail, StepOperand size) {
  return steps.apply(chip::Function{.function = OpKind::power, .exp = 6},
                     steps.polynomial(size, tail.root));
}

/// `x / (|x| + excess)`, which keeps small results accurate and never passes 1.
void write_odd_step(Expression& steps, const Tail& excess) {
  const StepOperand size = magnitude(steps, excess);
  const StepOperand positive = steps.clamped(steps.relu(Expression::input()), excess.end);
  const StepOperand limited = steps.plus(steps.minus(positive, size), positive);
  steps.times(steps.apply(OpKind::reciprocal, steps.plus(tail_at(steps, excess, size), size)),
              limited);
}

}  // namespace

void write_gelu(Expression& steps, bool tanh_form) {
  const Tail& tail = tanh_form ? kTanhFormTail : kNormalTail;
  const StepOperand positive = steps.relu(Expression::input());
  const StepOperand size = magnitude(steps, tail);
  steps.minus(positive, steps.times(tail_at(steps, tail, size), size));
}

void write_tanh(Expression& steps) { write_odd_step(steps, kTanhExcess); }

void write_erf(Expression& steps) { write_odd_step(steps, kErfExcess); }

// A tail that ends would lose the small results, which a logarithm or a division may need.
void write_sigmoid(Expression& steps) {
  const StepOperand decay =
      steps.apply(OpKind::exp, steps.minus(steps.constant(0), Expression::input()));
  steps.apply(OpKind::reciprocal, steps.plus(decay, steps.constant(1)));
}

}  // namespace tw::lowering
