#pragma once

#include "compiler/lowering/ops/expression.h"

// The functions that Buda has only as coarse tables, from the steps that it computes well. Each
// writes its result as the last step of `steps`.

namespace tw::lowering {

/// The multiplier must take so many passes, or the polynomials would lose what they gain.
inline constexpr Fidelity kCurveFidelity = Fidelity::HiFi3;

void write_gelu(Expression& steps, bool tanh_form);
void write_tanh(Expression& steps);
void write_erf(Expression& steps);
void write_sigmoid(Expression& steps);

}  // namespace tw::lowering
