#include <algorithm>
#include <cmath>
#include <limits>

#include "analysis/executor/core/float_bits.h"
#include "analysis/executor/core/vector_unit.h"
#include "analysis/executor/tile_math.h"
#include "support/vectorised.h"

// Step by step as backends/metalium/kernels/functions.h, so that the last bit agrees.

namespace tw::executor {
namespace {

constexpr float kInfinite = std::numeric_limits<float>::infinity();
constexpr float kNotANumber = std::numeric_limits<float>::quiet_NaN();
/// Adding this leaves a number's nearest integer in the low bits.
constexpr float kRounder = 0x1.8p23F;

/// The highest power comes first.
template <class... Rest>
float horner(float x, float sum, Rest... coefficients) {
  ((sum = multiply_add(sum, x, coefficients)), ...);
  return sum;
}

float exponential(float x) {
  const float twos = std::clamp(x * 1.44269504F, -127.0F, 127.49F);
  const float whole = twos + kRounder;
  const float power = horner(twos - (whole - kRounder), 1.33335581e-3F, 9.61812911e-3F,
                             5.55041087e-2F, 0.240226507F, 0.693147181F, 1.0F);
  const int exponent = static_cast<int>(bits_of(whole) - bits_of(kRounder)) + exponent_of(power);
  return exponent <= -kFloatBias ? 0 : with_exponent(power, exponent);
}

float inverse(float x) {
  float y = float_of(0x7EF311C7 - bits_of(x));
#pragma GCC unroll 3
  for (int step = 0; step < 3; ++step) y *= multiply_add(-x, y, 2);
  return x < 8e37F ? y : 0;
}

float square_root(float x) {
  const float size = std::abs(x);
  float y = float_of(0x5F3759DF - (bits_of(size) >> 1U));
#pragma GCC unroll 3
  for (int step = 0; step < 3; ++step) y *= multiply_add(size * y * y, -0.5F, 1.5F);
  return x < 0 ? kNotANumber : y * size;
}

float logarithm(float x) {
  const float mantissa = with_exponent(std::abs(x), 0);
  const bool halved = mantissa >= 1.41421356F;
  const float near_one = halved ? mantissa / 2 : mantissa;
  const float ratio = (near_one - 1) * inverse(near_one + 1);
  const float series = horner(ratio * ratio, 0.285714286F, 0.4F, 0.666666667F, 2.0F);
  const float y = multiply_add(static_cast<float>(exponent_of(x) + (halved ? 1 : 0)), 0.693147181F,
                               series * ratio);
  return x == 0 ? -kInfinite : x < 0 ? kNotANumber : y;
}

float hyperbolic_tangent(float x) {
  const float far =
      std::copysign(multiply_add(inverse(exponential(std::abs(x) * 2) + 1), -2, 1), x);
  return std::abs(x) < 0.03F ? multiply_add(x * x * x, -0.333333333F, x) : far;
}

float density(float x) { return exponential(x * x * -0.5F) * 0.39894228F; }

float cumulative(float x) {
  const float t = inverse(multiply_add(std::abs(x), 0.2316419F, 1));
  const float tail =
      density(x) *
      (horner(t, 1.330274429F, -1.821255978F, 1.781477937F, -0.356563782F, 0.319381530F) * t);
  return x >= 0 ? 1 - tail : tail < std::numeric_limits<float>::min() ? 0 : tail;
}

float sine(float x, float shift) {
  const float whole = multiply_add(x, 0.318309886F, shift) + kRounder;
  const float half_turns = (whole - kRounder) - shift;
  const float rest =
      multiply_add(half_turns, -9.67653590e-4F, multiply_add(half_turns, -3.140625F, x));
  const float series =
      horner(rest * rest, 2.75573192e-6F, -1.98412698e-4F, 8.33333333e-3F, -0.166666667F, 1.0F);
  return float_of(bits_of(series * rest) ^ (bits_of(whole) << 31U));
}

}  // namespace

TW_VECTORISED void apply_metalium_function(Tile& tile, const chip::Function& own) {
  const auto each = [&](const auto& function) {
    for (float& value : tile) value = function(value);
  };
  switch (own.function) {
    case OpKind::exp:
      return each([](float x) { return exponential(x); });
    case OpKind::log:
      return each([](float x) { return logarithm(x); });
    case OpKind::sqrt:
      return each([](float x) { return square_root(x); });
    case OpKind::reciprocal:
      return each(
          [](float x) { return std::copysign(x == 0 ? kInfinite : inverse(std::abs(x)), x); });
    case OpKind::sigmoid:
      return each([](float x) { return inverse(exponential(-x) + 1); });
    case OpKind::tanh:
      return each([](float x) { return hyperbolic_tangent(x); });
    case OpKind::sine:
      return each([](float x) { return sine(x, 0); });
    case OpKind::cosine:
      return each([](float x) { return sine(x, 0.5F); });
    case OpKind::gelu:
      return each([](float x) { return x * cumulative(x); });
    case OpKind::gelu_derivative:
      return each([](float x) { return multiply_add(x, density(x), cumulative(x)); });
    default:
      // The rest only multiply, in float32.
      apply_function(tile, own, false);
  }
}

}  // namespace tw::executor
