#pragma once

#include <bit>
#include <cstdint>

// The fields of a float32, as the vector unit's instructions take them apart.

namespace tw::executor {

inline constexpr int kFloatMantissaBits = 23;
inline constexpr int kFloatBias = 127;
inline constexpr std::uint32_t kFloatExponent = 0x7F800000;

[[nodiscard]] constexpr std::uint32_t bits_of(float x) { return std::bit_cast<std::uint32_t>(x); }
[[nodiscard]] constexpr float float_of(std::uint32_t bits) { return std::bit_cast<float>(bits); }

/// -127 for zero, and 128 for infinity.
[[nodiscard]] constexpr int exponent_of(float x) {
  return static_cast<int>((bits_of(x) & kFloatExponent) >> kFloatMantissaBits) - kFloatBias;
}

[[nodiscard]] constexpr float with_exponent(float x, int exponent) {
  const std::uint32_t field = static_cast<std::uint32_t>(exponent + kFloatBias)
                              << kFloatMantissaBits;
  return float_of((bits_of(x) & ~kFloatExponent) | (field & kFloatExponent));
}

/// With only the first `bits` of its mantissa.
[[nodiscard]] constexpr float cut_to(float x, int bits) {
  return float_of(bits_of(x) & (~0U << (kFloatMantissaBits - bits)));
}

/// `a * b + c`. The product is exact in double precision, so every CPU gives the same bits.
[[nodiscard]] constexpr float multiply_add(float a, float b, float c) {
  return static_cast<float>((double{a} * b) + c);
}

}  // namespace tw::executor
