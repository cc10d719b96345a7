#include "compiler/lowering/number_range.h"

namespace tw::lowering {

NumberRange NumberRange::of(DataFormat format) {
  if (exponent_bits(format) == exponent_bits(DataFormat::Float16)) {
    return {.limit = 65504,
            .huge = 24576,
            .masked = 20480,
            .hidden = -0x1p15F,
            .mantissa_bits = 10,
            .is_short = true};
  }
  return {.limit = 0x1p100F,
          .huge = 0x1p100F,
          .masked = 0x1p88F,
          .hidden = -0x1p110F,
          .mantissa_bits = 7};
}

float NumberRange::nearest(float value) const {
  int exponent = 0;
  const float fraction = std::frexp(finite(value), &exponent);
  const int bits = mantissa_bits + 1;
  return std::ldexp(std::nearbyint(std::ldexp(fraction, bits)), exponent - bits);
}

}  // namespace tw::lowering
