#pragma once

// The vector unit's functions. Each errs by less than bfloat16's rounding. `run` follows them step
// by step, in analysis/executor/core/metalium_functions.cpp.
#include <llk_math_eltwise_unary_sfpu_params.h>
#include <sfpi.h>

#include "tables.h"

namespace functions {

using namespace tw::tables;
using sfpi::vFloat;
using sfpi::vInt;
using sfpi::vUInt;

// sfpi 7 renamed the cast that keeps the bits.
#if __GNUC__ >= 15
#define TW_BITS_AS sfpi::as
#else
#define TW_BITS_AS sfpi::reinterpret
#endif

/// Adding this leaves a number's nearest integer in the low bits.
constexpr float kRounder = 12582912.0F;
constexpr int kRounderBits = 0x4B400000;

sfpi_inline vFloat from_bits(int bits) { return TW_BITS_AS<vFloat>(vInt(bits)); }
sfpi_inline vFloat infinity() { return from_bits(0x7F800000); }
sfpi_inline vFloat not_a_number() { return from_bits(0x7FC00000); }

/// It saturates at 2.4e38.
sfpi_inline vFloat exponential(vFloat x) {
  x *= 1.44269504F;
  v_if(x < -127.0F) { x = -127.0F; }
  v_elseif(x >= 127.49F) { x = 127.49F; }
  v_endif;
  const vFloat whole = x + kRounder;
  x -= whole - kRounder;
  vFloat power = (x * 1.33335581e-3F) + 9.61812911e-3F;
  power = (power * x) + 5.55041087e-2F;
  power = (power * x) + 0.240226507F;
  power = (power * x) + 0.693147181F;
  power = (power * x) + 1.0F;
  const vInt exponent = (TW_BITS_AS<vInt>(whole) - vInt(kRounderBits - 127)) + sfpi::exexp(power);
  power = sfpi::setexp(power, exponent);
  v_if(exponent < 1) { power = 0.0F; }
  v_endif;
  return power;
}

/// Of a positive number.
sfpi_inline vFloat inverse(vFloat x) {
  vFloat y = TW_BITS_AS<vFloat>(vInt(0x7EF311C7) - TW_BITS_AS<vInt>(x));
  for (int step = 0; step < 3; ++step) y *= 2.0F - (x * y);
  v_if(x >= 8e37F) { y = 0.0F; }
  v_endif;
  return y;
}

sfpi_inline vFloat reciprocal(vFloat x) {
  vFloat y = inverse(sfpi::abs(x));
  v_if(sfpi::abs(x) == 0.0F) { y = infinity(); }
  v_endif;
  return sfpi::setsgn(y, x);
}

sfpi_inline vFloat square_root(vFloat x) {
  const vFloat size = sfpi::abs(x);
  vFloat y = TW_BITS_AS<vFloat>(vInt(0x5F3759DF) - TW_BITS_AS<vInt>(TW_BITS_AS<vUInt>(size) >> 1));
  for (int step = 0; step < 3; ++step) y *= 1.5F - (size * y * y * 0.5F);
  y *= size;
  v_if(x < 0.0F && size != 0.0F) { y = not_a_number(); }
  v_endif;
  return y;
}

sfpi_inline vFloat logarithm(vFloat x) {
  vFloat exponent = TW_BITS_AS<vFloat>(sfpi::exexp(x) + vInt(kRounderBits)) - kRounder;
  v_if(sfpi::abs(x) == 0.0F) { exponent = -infinity(); }
  v_elseif(x < 0.0F) { exponent = not_a_number(); }
  v_endif;
  x = sfpi::setexp(sfpi::abs(x), 127);
  v_if(x >= 1.41421356F) {
    x *= 0.5F;
    exponent += 1.0F;
  }
  v_endif;
  x = (x - 1.0F) * inverse(x + 1.0F);
  const vFloat square = x * x;
  vFloat series = (square * 0.285714286F) + 0.4F;
  series = (series * square) + 0.666666667F;
  series = (series * square) + 2.0F;
  return (exponent * 0.693147181F) + (series * x);
}

sfpi_inline vFloat hyperbolic_tangent(vFloat x) {
  vFloat y = sfpi::setsgn(1.0F - (inverse(exponential(sfpi::abs(x) * 2.0F) + 1.0F) * 2.0F), x);
  // Near zero that difference cancels.
  v_if(sfpi::abs(x) < 0.03F) { y = x - (x * x * x * 0.333333333F); }
  v_endif;
  return y;
}

/// The normal distribution's, after Abramowitz and Stegun, 26.2.17.
sfpi_inline vFloat cumulative(vFloat x) {
  vFloat tail = exponential(x * x * -0.5F) * 0.39894228F;
  const vFloat t = inverse((sfpi::abs(x) * 0.2316419F) + 1.0F);
  vFloat series = (t * 1.330274429F) - 1.821255978F;
  series = (series * t) + 1.781477937F;
  series = (series * t) - 0.356563782F;
  series = (series * t) + 0.319381530F;
  tail *= series * t;
  v_if(x >= 0.0F) { tail = 1.0F - tail; }
  v_endif;
  return tail;
}

/// The sine of `x` plus `shift` half turns.
sfpi_inline vFloat sine(vFloat x, float shift) {
  const vFloat whole = ((x * 0.318309886F) + shift) + kRounder;
  const vFloat half_turns = (whole - kRounder) - shift;
  // Pi in two parts, of which the first has few enough bits to multiply exactly.
  x -= half_turns * 3.140625F;
  x -= half_turns * 9.67653590e-4F;
  const vFloat square = x * x;
  vFloat series = (square * 2.75573192e-6F) - 1.98412698e-4F;
  series = (series * square) + 8.33333333e-3F;
  series = (series * square) - 0.166666667F;
  series = (series * square) + 1.0F;
  return TW_BITS_AS<vFloat>(TW_BITS_AS<vUInt>(series * x) ^ (TW_BITS_AS<vUInt>(whole) << 31));
}

sfpi_inline void store(vFloat y) {
  // Storing in a dest of 16 bits truncates.
  if constexpr (!DST_ACCUM_MODE) y = TW_BITS_AS<vFloat>(TW_BITS_AS<vInt>(y) + vInt(0x8000));
  sfpi::dst_reg[0] = y;
  sfpi::dst_reg++;
}

constexpr Word kFaceVectors = 8;
constexpr Word kTileVectors = 32;

#define TW_EACH_VECTOR(body)                                               \
  _Pragma("GCC unroll 0") for (Word index = 0; index < vectors; ++index) { \
    vFloat x = sfpi::dst_reg[0];                                           \
    body;                                                                  \
    store(x);                                                              \
  }                                                                        \
  break

/// Computes the first `vectors` of one face, and clears the rest.
__attribute__((noinline)) void on_face(Operation operation, Word parameter, Word vectors) {
  const int bits = static_cast<int>(parameter);
  switch (operation) {
    case kGelu:
      TW_EACH_VECTOR(x *= cumulative(x));
    case kReluMin:
      TW_EACH_VECTOR(v_if(x < from_bits(bits)) { x = 0.0F; } v_endif);
    case kReluMax:
      TW_EACH_VECTOR(
          v_if(x < 0.0F) { x = 0.0F; } v_elseif(x >= from_bits(bits)) {
            x = from_bits(bits);
          } v_endif);
    case kMaximum:
      TW_EACH_VECTOR(vFloat y = sfpi::dst_reg[kTileVectors]; v_if(x < y) { x = y; } v_endif);
#if TW_ALL_FUNCTIONS
    case kExp:
      TW_EACH_VECTOR(x = exponential(x));
    case kLog:
      TW_EACH_VECTOR(x = logarithm(x));
    case kSqrt:
      TW_EACH_VECTOR(x = square_root(x));
    case kReciprocal:
      TW_EACH_VECTOR(x = reciprocal(x));
    case kSigmoid:
      TW_EACH_VECTOR(x = inverse(exponential(-x) + 1.0F));
    case kTanh:
      TW_EACH_VECTOR(x = hyperbolic_tangent(x));
    case kSquare:
      TW_EACH_VECTOR(x *= x);
    case kSine:
      TW_EACH_VECTOR(x = sine(x, 0.0F));
    case kCosine:
      TW_EACH_VECTOR(x = sine(x, 0.5F));
    case kAbs:
      TW_EACH_VECTOR(x = sfpi::abs(x));
    case kGeluDerivative:
      TW_EACH_VECTOR(const vFloat below = cumulative(x);
                     x = below + (x * exponential(x * x * -0.5F) * 0.39894228F));
    case kLeakyRelu:
      TW_EACH_VECTOR(v_if(x < 0.0F) { x *= from_bits(bits); } v_endif);
    case kPower:
      TW_EACH_VECTOR(const vFloat base = x; x = 1.0F;
                     for (int left = bits; left > 0; --left) x *= base);
#endif
    default:
      break;
  }
  for (; vectors < kFaceVectors; ++vectors) store(0.0F);
}

inline void start() { _llk_math_eltwise_unary_sfpu_init_<SfpuType::unused>(); }

/// kMaximum takes its second operand from the next tile of dest.
__attribute__((noinline)) void apply(Operation operation, Word parameter, Part part, Word tile) {
  Word face = 0;
  _llk_math_eltwise_unary_sfpu_params_(
      [&] {
        constexpr Word kRowVectors = 2;
        Word vectors = kFaceVectors;
        if (part == kRow) vectors = face < 2 ? kRowVectors : 0;
        if (part == kColumn && face % 2 == 1) vectors = 0;
        on_face(operation, parameter, vectors);
        ++face;
      },
      tile);
}

inline void clear(Word tile) {
  _llk_math_eltwise_unary_sfpu_params_([] { on_face(kCopy, 0, 0); }, tile);
}

}  // namespace functions
