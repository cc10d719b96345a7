#include "analysis/executor/core/matrix_unit.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "analysis/executor/core/float_bits.h"

// The unit aligns integers to a common exponent. Here that is done by scaling with powers of two,
// in loops that the compiler vectorises. `Real` is double where the whole range of exponents may
// occur, and float where a check has shown that it does not.

namespace tw::executor {
namespace {

using enum DataFormat;

constexpr int kElements = kFullTile.area();
/// So many products are aligned to the largest of them and summed. Two such sums go to dest at
/// once.
constexpr int kGroup = 8;
constexpr int kGroups = kTileSide / kGroup;
/// Of a product of two high parts, and of what an addend keeps beside a larger one.
constexpr int kFractionBits = 10;

/// The multiplier takes the first `high` bits of a mantissa in one pass, and up to `all` in
/// another.
struct Side {
  int high;
  int all;
};
constexpr Side kSourceA{4, 9};   // Operand 0 of an elementwise multiply, and 1 of a matmul.
constexpr Side kSourceB{6, 10};  // The other.
/// Passes multiply high by high, low A by high B, high A by low B, and low by low. Low parts are
/// held shifted up to where high parts are, and these shift their products back.
constexpr std::array kPassScales{1.0F, 0x1p-5F, 0x1p-7F, 0x1p-12F};

template <class Real>
using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
template <class Real>
constexpr int kMantissa = std::numeric_limits<Real>::digits - 1;

template <class Real>
constexpr Real power_of_two(int exponent) {
  const int field = exponent + std::numeric_limits<Real>::max_exponent - 1;
  return std::bit_cast<Real>(static_cast<Bits<Real>>(field) << kMantissa<Real>);
}

/// The greatest power of two that the magnitude of `x` reaches.
template <class Real>
Real power_in(Real x) {
  return std::bit_cast<Real>(std::bit_cast<Bits<Real>>(x) &
                             std::bit_cast<Bits<Real>>(std::numeric_limits<Real>::infinity()));
}

template <class Real>
Real inverse_of_power(Real power) {
  return std::bit_cast<Real>((2 * std::bit_cast<Bits<Real>>(Real{1})) -
                             std::bit_cast<Bits<Real>>(power));
}

template <class Real>
Real larger(Real a, Real b) {
  return a > b ? a : b;
}

template <class Real>
std::int32_t half_away(Real x) {
  constexpr Real kUnderHalf = (1 - (std::numeric_limits<Real>::epsilon() / 2)) / 2;
  return static_cast<std::int32_t>(x + std::copysign(kUnderHalf, x));
}

template <class Real>
Real as_read(float x) {
  const std::uint32_t field = bits_of(x) & kFloatExponent;
  if constexpr (std::is_same_v<Real, float>) return field == 0 ? 0 : x;
  const double beyond = 2.0 * float_of(bits_of(x) - (1U << kFloatMantissaBits));
  return static_cast<Real>(field == kFloatExponent ? beyond : field == 0 ? 0 : x);
}

template <class Real>
Real high_part(float x, Side side) {
  return as_read<Real>(cut_to(x, side.high));
}

template <class Real>
Real low_part(float x, Side side) {
  return (as_read<Real>(cut_to(x, side.all)) - high_part<Real>(x, side)) *
         power_of_two<Real>(side.high + 1);
}

/// The adder in front of a dest of `Format`.
template <class Real, DataFormat Format>
struct Adder {
  static constexpr bool kWide = Format == Float32;
  static constexpr bool kMeetsLimits = std::is_same_v<Real, double> || Format == Float16;
  static constexpr int kKeptBits = kWide ? 23 : Format == Float16 ? 10 : 7;
  static constexpr int kAlignedBits = kWide ? 23 : kFractionBits;
  static constexpr Real kLeast = power_of_two<Real>(Format == Float16 ? -14 : -126);

  /// A sum of products, and the power of two to which they were aligned.
  struct Term {
    Real value = 0;
    Real scale = 0;
  };

  std::int32_t minus_one = -1;  ///< What a total of -1 is taken for.

  [[nodiscard]] Real sum(Real dest, Term a, Term b = {}) const {
    Real top = larger(larger(a.scale, b.scale), power_in(dest));
    if constexpr (kMeetsLimits) {
      a.value = a.scale < kLeast ? 0 : a.value;
      b.value = b.scale < kLeast ? 0 : b.value;
      top = larger(top, kLeast / 2);
    }
    const Real unit = top * power_of_two<Real>(-kAlignedBits);
    const Real per_unit = inverse_of_power(unit);
    const Real result = unit * rounded(half_up(a.value * per_unit) + half_up(b.value * per_unit) +
                                       half_away(dest * per_unit));
    if constexpr (kMeetsLimits) {
      constexpr auto kMost = static_cast<Real>(Format == Float16 ? 131008 : 0x1p128);
      return std::abs(result) < kLeast ? 0 : std::clamp(result, -kMost, kMost);
    }
    return result;
  }

 private:
  static std::int32_t half_up(Real x) {
    // For 16 bits, a term is first rounded to 13 bits more.
    return static_cast<std::int32_t>(std::floor(x + Real{kWide ? 0.5F : 0.5F + 0x1p-14F}));
  }

  [[nodiscard]] Real rounded(std::int32_t total) const {
    if constexpr (kWide) total = total == -1 ? minus_one : total;
    if constexpr (kKeptBits == kMantissa<Real>) {
      // Converting rounds ties to even. Half a unit more sends them away from zero.
      const std::int32_t size = std::abs(total);
      const auto twice = static_cast<Real>((2 * size) + (size >> 24 > 0 ? 1 : 0));
      return std::copysign(twice / 2, static_cast<Real>(total));
    } else {
      constexpr Bits<Real> kLast = Bits<Real>{1} << (kMantissa<Real> - kKeptBits);
      const auto bits = std::bit_cast<Bits<Real>>(static_cast<Real>(total));
      return std::bit_cast<Real>((bits + (kLast / 2)) & ~(kLast - 1));
    }
  }
};

/// Calls `body` with the adder that `unit` has.
template <class Real, class Body>
void with_adder(const MatrixUnit& unit, const Body& body) {
  if (unit.dest == Float32)
    return body(Adder<Real, Float32>{unit.misreads_minus_one ? -(1 << 27) : -1});
  if (unit.dest == Float16) return body(Adder<Real, Float16>{});
  body(Adder<Real, Float16_b>{});
}

/// With products between these exponents, nothing on the way to dest leaves the range of a float.
constexpr int kLeastForFloat = -55;
constexpr int kMostForFloat = 110;
/// No sum of such products lies below this, so it can stand for the exponent of zero.
constexpr int kFloorForFloat = -90;
template <class Real>
constexpr Real kScaleOfZero =
    power_of_two<Real>(std::is_same_v<Real, float> ? kFloorForFloat : -300);

/// Zeros aside.
bool exponents_within(const Tile& tile, int least, int most) {
  std::uint32_t smallest = ~0U;
  std::uint32_t largest = 0;
  for (const float value : tile) {
    const std::uint32_t size = bits_of(std::abs(value));
    smallest = std::min(smallest, size - 1);
    largest = std::max(largest, size);
  }
  return smallest >= bits_of(power_of_two<float>(least)) - 1 &&
         largest < bits_of(power_of_two<float>(most + 1));
}

/// For each group of terms and each element of the result, the largest exponent of a product.
struct alignas(64) GroupExponents {
  // These stand for exponents, so that a sum still shows them.
  static constexpr int kOfZero = -1000;
  static constexpr int kOfInfinity = 3000;

  std::int16_t of[kGroups][kElements];

  GroupExponents(const Tile& left, const Tile& right) {
    alignas(64) std::int16_t lefts[kElements];
    alignas(64) std::int16_t rights[kElements];
    for (int at = 0; at < kElements; ++at) {
      lefts[at] = marked(exponent_of(left[at]));
      rights[at] = marked(exponent_of(right[at]));
    }
    for (int group = 0; group < kGroups; ++group) {
      for (int row = 0; row < kElements; row += kTileSide) {
        for (int col = 0; col < kTileSide; ++col) {
          std::int16_t top = 2 * kOfZero;
#pragma GCC unroll 8
          for (int term = 0; term < kGroup; ++term) {
            const int k = (group * kGroup) + term;
            top = larger(top,
                         static_cast<std::int16_t>(lefts[row + k] + rights[(k * kTileSide) + col]));
          }
          of[group][row + col] = top;
        }
      }
    }
  }

  [[nodiscard]] bool suit_float(const Tile& sum) const {
    std::int16_t strays = 0;
    for (const auto& group : of) {
      for (const std::int16_t exponent : group) {
        const bool tiny = exponent < kLeastForFloat && exponent > kOfZero / 2;
        strays |= tiny || exponent > kMostForFloat ? 1 : 0;
      }
    }
    return strays == 0 && exponents_within(sum, kFloorForFloat, kMostForFloat);
  }

 private:
  static std::int16_t marked(int exponent) {
    return static_cast<std::int16_t>(exponent == -kFloatBias ? kOfZero
                                     : exponent > kFloatBias ? kOfInfinity
                                                             : exponent);
  }
};

template <class Real>
struct alignas(64) Factors {
  Real left[2][kElements];  // The high parts, and the low parts.
  Real right[2][kElements];
  Real scales[kGroups][kElements];

  Factors(const Tile& lefts, const Tile& rights, const GroupExponents& exponents) {
    // Too little to carry a product past a tie, but it sends a tie away from zero.
    constexpr Real kNudge = 1 + Real{0x1p-16};
    for (int at = 0; at < kElements; ++at) {
      left[0][at] = high_part<Real>(lefts[at], kSourceB);
      left[1][at] = low_part<Real>(lefts[at], kSourceB);
      right[0][at] = high_part<Real>(rights[at], kSourceA) * kNudge;
      right[1][at] = low_part<Real>(rights[at], kSourceA) * kNudge;
    }
    for (int group = 0; group < kGroups; ++group) {
      if constexpr (std::is_same_v<Real, float>) {
        for (int at = 0; at < kElements; ++at) {
          scales[group][at] =
              power_of_two<float>(larger<int>(exponents.of[group][at], kFloorForFloat));
        }
      } else {
        find_scales(group);
      }
    }
  }

  /// Each product is rounded as it is added to a number whose last place is the group's unit.
  [[nodiscard]] Real group_sum(int pass, int group, int row, int col) const {
    const Real offset = scales[group][row + col] *
                        (Real{1.5} * power_of_two<Real>(kMantissa<Real> - kFractionBits));
    Real sum = offset;
#pragma GCC unroll 8
    for (int term = 0; term < kGroup; ++term) {
      const int k = (group * kGroup) + term;
      sum += left[pass / 2][row + k] * right[pass % 2][(k * kTileSide) + col];
    }
    return sum - offset;
  }

 private:
  void find_scales(int group) {
    std::fill_n(scales[group], kElements, 0);
    for (int row = 0; row < kElements; row += kTileSide) {
      for (int k = group * kGroup; k < (group + 1) * kGroup; ++k) {
        for (int col = 0; col < kTileSide; ++col) {
          Real& scale = scales[group][row + col];
          scale =
              larger(scale, power_in(left[0][row + k]) * power_in(right[0][(k * kTileSide) + col]));
        }
      }
    }
  }
};

/// Of the terms that go to dest at once.
template <class Real>
bool are_zeros(const Real* factors) {
  Bits<Real> any = 0;
  for (int k = 0; k < 2 * kGroup; ++k) any |= std::bit_cast<Bits<Real>>(factors[k]);
  return any == 0;
}

template <class Real>
void add_product_in(const MatrixUnit& unit, Tile& sum, const Factors<Real>& factors) {
  alignas(64) Real dest[kElements];
  for (int at = 0; at < kElements; ++at) dest[at] = as_read<Real>(sum[at]);
  with_adder<Real>(unit, [&](const auto adder) {
    for (int pass = 0; pass < passes(unit.fidelity); ++pass) {
      const Real shift = kPassScales[pass];
      for (int group = 0; group < kGroups; group += 2) {
        for (int row = 0; row < kElements; row += kTileSide) {
          // Most rows of a sparse matrix add nothing.
          if (are_zeros(&factors.left[0][row + (group * kGroup)])) continue;
          for (int col = 0; col < kTileSide; ++col) {
            const int at = row + col;
            dest[at] = adder.sum(dest[at],
                                 {factors.group_sum(pass, group, row, col) * shift,
                                  factors.scales[group][at] * shift},
                                 {factors.group_sum(pass, group + 1, row, col) * shift,
                                  factors.scales[group + 1][at] * shift});
          }
        }
      }
    }
  });
  for (int at = 0; at < kElements; ++at) sum[at] = static_cast<float>(dest[at]);
}

void add_any_product(const MatrixUnit& unit, Tile& sum, const Tile& left, const Tile& right) {
  const GroupExponents exponents(left, right);
  if (exponents.suit_float(sum)) return add_product_in<float>(unit, sum, {left, right, exponents});
  add_product_in<double>(unit, sum, {left, right, exponents});
}

template <class Real>
void add_in(const MatrixUnit& unit, Tile& __restrict tile, const Tile& other) {
  with_adder<Real>(unit, [&](const auto adder) {
    for (int at = 0; at < kElements; ++at) {
      const Real a = as_read<Real>(cut_to(tile[at], kFractionBits));
      const Real b = as_read<Real>(cut_to(other[at], kFractionBits));
      const Real scale = larger(larger(power_in(a), power_in(b)), kScaleOfZero<Real>);
      const Real step = scale * power_of_two<Real>(-kFractionBits);
      const int steps =
          half_away(a * inverse_of_power(step)) + half_away(b * inverse_of_power(step));
      tile[at] = static_cast<float>(adder.sum(0, {static_cast<Real>(steps) * step, scale}));
    }
  });
}

void add_any(const MatrixUnit& unit, Tile& tile, const Tile& other) {
  if (exponents_within(tile, kFloorForFloat, kMostForFloat) &&
      exponents_within(other, kFloorForFloat, kMostForFloat))
    return add_in<float>(unit, tile, other);
  add_in<double>(unit, tile, other);
}

template <class Real>
void multiply_in(const MatrixUnit& unit, Tile& __restrict tile, const Tile& other) {
  alignas(64) Real a[2][kElements];
  alignas(64) Real b[2][kElements];
  alignas(64) Real scales[kElements];
  alignas(64) Real dest[kElements];
  for (int at = 0; at < kElements; ++at) {
    a[0][at] = high_part<Real>(tile[at], kSourceA);
    a[1][at] = low_part<Real>(tile[at], kSourceA);
    b[0][at] = high_part<Real>(other[at], kSourceB);
    b[1][at] = low_part<Real>(other[at], kSourceB);
    scales[at] = larger(power_in(a[0][at]) * power_in(b[0][at]), kScaleOfZero<Real>);
    dest[at] = 0;
  }
  with_adder<Real>(unit, [&](const auto adder) {
    for (int pass = 0; pass < passes(unit.fidelity); ++pass) {
      const Real shift = kPassScales[pass];
      for (int at = 0; at < kElements; ++at)
        dest[at] =
            adder.sum(dest[at], {a[pass % 2][at] * b[pass / 2][at] * shift, scales[at] * shift});
    }
  });
  for (int at = 0; at < kElements; ++at) tile[at] = static_cast<float>(dest[at]);
}

void multiply_any(const MatrixUnit& unit, Tile& tile, const Tile& other) {
  if (exponents_within(tile, kFloorForFloat / 2, kMostForFloat / 2) &&
      exponents_within(other, kFloorForFloat / 2, kMostForFloat / 2))
    return multiply_in<float>(unit, tile, other);
  multiply_in<double>(unit, tile, other);
}

#ifdef __x86_64__
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl,fma"),
  gnu::flatten]] void with_512_bits(const auto& work) {
  work();
}
[[gnu::target("avx2,fma"), gnu::flatten]] void with_256_bits(const auto& work) { work(); }
#endif

/// Does `work` with the widest vectors that the CPU has. The result does not depend on them.
void vectorised(const auto& work) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bw")) return with_512_bits(work);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return with_256_bits(work);
#endif
  work();
}

}  // namespace

void MatrixUnit::add_product(Tile& sum, const Tile& left, const Tile& right) const {
  vectorised([&] { add_any_product(*this, sum, left, right); });
}

void MatrixUnit::add(Tile& tile, const Tile& other) const {
  vectorised([&] { add_any(*this, tile, other); });
}

void MatrixUnit::subtract(Tile& tile, const Tile& other) const {
  Tile negated = other;
  for (float& value : negated) value = -value;
  add(tile, negated);
}

void MatrixUnit::multiply(Tile& tile, const Tile& other) const {
  vectorised([&] { multiply_any(*this, tile, other); });
}

}  // namespace tw::executor
