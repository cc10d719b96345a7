#include "compiler/lowering/number_range.h"

#include <cmath>

namespace tw::lowering {

NumberRange NumberRange::of(DataFormat format) {
  if (exponent_bits(format) == exponent_bits(DataFormat::Float16))
    return {.saturates = true, .masked = 65504, .mantissa_bits = 10};
  return {.masked = 0x1p88F, .mantissa_bits = 7};
}

float NumberRange::nearest(float value) const {
  int exponent = 0;
  const float fraction = std::frexp(with_stand_in(value), &exponent);
  const int bits = mantissa_bits + 1;
  return std::ldexp(std::nearbyint(std::ldexp(fraction, bits)), exponent - bits);
}

}  // namespace tw::lowering
