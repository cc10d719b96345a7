#include "analysis/executor/core/matrix_unit.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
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
constexpr std::array kPassShifts{0, -5, -7, -12};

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

/// A power of two times another. Adding exponents leaves the CPU's multipliers to the products.
template <class Real>
Real shifted(Real power, int exponent) {
  return std::bit_cast<Real>(std::bit_cast<Bits<Real>>(power) +
                             (static_cast<Bits<Real>>(exponent) << kMantissa<Real>));
}

template <class Real>
Real larger(Real a, Real b) {
  return a > b ? a : b;
}

/// Of two numbers that are not negative. As integers they take one instruction.
template <class Real>
Real larger_size(Real a, Real b) {
  using Signed = std::make_signed_t<Bits<Real>>;
  return std::bit_cast<Real>(larger(std::bit_cast<Signed>(a), std::bit_cast<Signed>(b)));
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

/// The high part and the low.
template <class Real>
std::array<Real, 2> parts_of(float x, Side side) {
  constexpr Bits<Real> kAll = ~Bits<Real>{0};
  const Real read = as_read<Real>(cut_to(x, side.all));
  const auto high = std::bit_cast<Real>(std::bit_cast<Bits<Real>>(read) &
                                        (kAll << (kMantissa<Real> - side.high)));
  return {high, (read - high) * power_of_two<Real>(side.high + 1)};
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

  /// The last place to which `dest` and terms of at most that scale are aligned.
  [[nodiscard]] static Real unit_for(Real dest, Real scale) {
    const Real top = larger_size(scale, power_in(dest));
    return shifted(kMeetsLimits ? larger_size(top, kLeast / 2) : top, -kAlignedBits);
  }

  /// The units that a term comes to.
  [[nodiscard]] static std::int32_t aligned(Term term, Real per_unit) {
    return half_up((kMeetsLimits && term.scale < kLeast ? 0 : term.value) * per_unit);
  }

  [[nodiscard]] Real result(std::int32_t total, Real unit) const {
    const Real value = shifted(unit, -1) * rounded_twice(total);
    if constexpr (kMeetsLimits) {
      constexpr auto kMost = static_cast<Real>(Format == Float16 ? 131008 : 0x1p128);
      return std::abs(value) < kLeast ? 0 : std::clamp(value, -kMost, kMost);
    }
    return value;
  }

  [[nodiscard]] Real sum(Real dest, Term term) const {
    const Real unit = unit_for(dest, term.scale);
    const Real per_unit = inverse_of_power(unit);
    return result(aligned(term, per_unit) + half_away(dest * per_unit), unit);
  }

 private:
  static std::int32_t half_up(Real x) {
    // For 16 bits, a term is first rounded to 13 bits more.
    return static_cast<std::int32_t>(std::floor(x + Real{kWide ? 0.5F : 0.5F + 0x1p-14F}));
  }

  [[nodiscard]] Real rounded_twice(std::int32_t total) const {
    if constexpr (kWide) total = total == -1 ? minus_one : total;
    if constexpr (kKeptBits == kMantissa<Real>) {
      // Converting rounds ties to even. Half a unit more sends them away from zero.
      constexpr std::int32_t kMostExact = 1 << 24;
      const std::int32_t nudge = (total > kMostExact ? 1 : 0) - (total < -kMostExact ? 1 : 0);
      return static_cast<Real>((2 * total) + nudge);
    } else {
      constexpr Bits<Real> kLast = Bits<Real>{1} << (kMantissa<Real> - kKeptBits);
      const auto bits = std::bit_cast<Bits<Real>>(static_cast<Real>(2 * total));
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

/// A tile's exponents, counted from its largest so that two add up within a byte.
struct alignas(64) ShortExponents {
  static constexpr int kOfLargest = 127;
  static constexpr int kLeast = 64;  ///< Smaller values count as this. Zero is 0.

  std::uint8_t of[kElements];
  int largest = 0;

  explicit ShortExponents(const Tile& tile) {
    std::uint8_t most = 0;
    for (int at = 0; at < kElements; ++at)
      of[at] = static_cast<std::uint8_t>(bits_of(tile[at]) >> kFloatMantissaBits);
    for (const std::uint8_t field : of) most = larger(most, field);
    for (std::uint8_t& field : of) {
      const auto below = std::min<std::uint8_t>(most - field, kOfLargest - kLeast);
      field = field == 0 ? 0 : static_cast<std::uint8_t>(kOfLargest - below);
    }
    largest = most - kFloatBias;
  }
};

/// For each group of terms and each element of the result, the largest exponent of a product.
class alignas(64) GroupExponents {
 public:
  GroupExponents(const ShortExponents& lefts, const ShortExponents& rights)
      : base_(lefts.largest + rights.largest - (2 * ShortExponents::kOfLargest)),
        is_finite_(std::max(lefts.largest, rights.largest) <= kFloatBias) {
    for (int group = 0; group < kGroups; ++group) {
      for (int row = 0; row < kElements; row += kTileSide) {
#pragma GCC unroll 1
        for (int col = 0; col < kTileSide; ++col) {
          std::uint8_t top = 0;
#pragma GCC unroll 8
          for (int term = 0; term < kGroup; ++term) {
            const int k = (group * kGroup) + term;
            top = larger(top, static_cast<std::uint8_t>(lefts.of[row + k] +
                                                        rights.of[(k * kTileSide) + col]));
          }
          sums_[group][row + col] = top > ShortExponents::kOfLargest ? top : 0;
        }
      }
    }
  }

  /// False also where a short exponent was too short to tell.
  [[nodiscard]] bool suit_float(const Tile& sum) const {
    std::uint8_t below_least = 0xFF;
    std::uint8_t most = 0;
    for (const auto& group : sums_) {
      for (const std::uint8_t each : group) {
        below_least = std::min(below_least, static_cast<std::uint8_t>(each - 1));
        most = larger(most, each);
      }
    }
    const int least = below_least + 1;
    const bool in_range = least > ShortExponents::kLeast + ShortExponents::kOfLargest &&
                          base_ + least >= kLeastForFloat && base_ + most <= kMostForFloat;
    return is_finite_ && base_ <= kFloorForFloat && (most == 0 || in_range) &&
           exponents_within(sum, kFloorForFloat, kMostForFloat);
  }

  /// As a power of two, if they suit a float.
  [[nodiscard]] float scale(int group, int at) const {
    return power_of_two<float>(larger(base_ + sums_[group][at], kFloorForFloat));
  }

 private:
  std::uint8_t sums_[kGroups]
                    [kElements];  // 0 where every product is zero, which then comes to the floor.
  int base_;
  bool is_finite_;
};

/// The high parts of some values, and their low parts.
template <class Real, int Size>
struct alignas(64) Parts {
  Real of[2][Size];

  Parts(const float* values, Side side, Real factor) {
    for (int at = 0; at < Size; ++at) {
      const auto [high, low] = parts_of<Real>(values[at], side);
      of[0][at] = high * factor;
      of[1][at] = low * factor;
    }
  }
};

/// A few rows of a tile product. They go through all passes together, and stay in the cache.
template <class Real, int Bytes>
class alignas(64) RowProducts {
 public:
  static constexpr int kRows = 2;
  static constexpr int kSize = kRows * kTileSide;
  using Rights = Parts<Real, kElements>;

  /// The rows begin at element `first`.
  RowProducts(const Tile& left, const Rights& rights, const GroupExponents& exponents, int first)
      : lefts_(&left[first], kSourceB, 1), rights_(rights) {
    for (int group = 0; group < kGroups; ++group) {
      if constexpr (std::is_same_v<Real, float>) {
        for (int at = 0; at < kSize; ++at) scales_[group][at] = exponents.scale(group, first + at);
      } else {
        find_scales(group);
      }
      for (int at = 0; at < kSize; ++at) offsets_[group][at] = scales_[group][at] * kOffset;
    }
  }

  template <class Adder>
  void add_to(float* sum, const Adder adder, int passes) {
    alignas(64) Real dest[kSize];
    // Floats are used only for a sum without subnormals.
    for (int at = 0; at < kSize; ++at)
      dest[at] = std::is_same_v<Real, float> ? sum[at] : as_read<Real>(sum[at]);
    for (int pass = 0; pass < passes; ++pass) {
      for (int group = 0; group < kGroups; group += 2) add_groups(dest, adder, pass, group);
    }
    for (int at = 0; at < kSize; ++at) sum[at] = static_cast<float>(dest[at]);
  }

 private:
  static constexpr Real kOffset = Real{1.5} * power_of_two<Real>(kMantissa<Real> - kFractionBits);

  /// The work on one element is a long chain. In short loops, more elements are under way at once.
  template <class Adder>
  void add_groups(Real* __restrict dest, const Adder adder, int pass, int group) {
    const Real shift = power_of_two<Real>(kPassShifts[pass]);
    const auto& first = scales_[group];
    const auto& second = scales_[group + 1];
    alignas(64) Real units[kSize];
    alignas(64) std::int32_t totals[kSize];
    sum_group(pass, group, sums_[0]);
    sum_group(pass, group + 1, sums_[1]);
    for (int at = 0; at < kSize; ++at)
      units[at] = adder.unit_for(dest[at], larger_size(first[at], second[at]) * shift);
    for (int at = 0; at < kSize; ++at) {
      const Real per_unit = inverse_of_power(units[at]);
      totals[at] =
          adder.aligned({sums_[0][at], first[at] * shift}, shifted(per_unit, kPassShifts[pass])) +
          adder.aligned({sums_[1][at], second[at] * shift}, shifted(per_unit, kPassShifts[pass])) +
          half_away(dest[at] * per_unit);
    }
    for (int at = 0; at < kSize; ++at) dest[at] = adder.result(totals[at], units[at]);
  }

  /// Each product is rounded as it is added to a number whose last place is the group's unit.
  void sum_group(int pass, int group, Real* sums) const {
    using Vector [[gnu::vector_size(Bytes), gnu::may_alias]] = Real;
    constexpr int kLanes = Bytes / sizeof(Real);
    constexpr int kAcross = std::min(4, kTileSide / kLanes);
    constexpr int kVectors = kRows * kAcross;
    const Real* lefts = &lefts_.of[pass / 2][group * kGroup];
    for (int col = 0; col < kTileSide; col += kAcross * kLanes) {
      const auto place = [col](int each) {
        return (each / kAcross * kTileSide) + col + (each % kAcross * kLanes);
      };
      const auto* rights = reinterpret_cast<const Vector*>(
          &rights_.of[pass % 2][(group * kGroup * kTileSide) + col]);
      const auto* offsets = reinterpret_cast<const Vector*>(offsets_[group]);
      Vector totals[kVectors];
#pragma GCC unroll 8
      for (int each = 0; each < kVectors; ++each) totals[each] = offsets[place(each) / kLanes];
#pragma GCC unroll 1
      for (int term = 0; term < kGroup; ++term, rights += kTileSide / kLanes) {
#pragma GCC unroll 8
        for (int each = 0; each < kVectors; ++each)
          totals[each] += lefts[(each / kAcross * kTileSide) + term] * rights[each % kAcross];
      }
#pragma GCC unroll 8
      for (int each = 0; each < kVectors; ++each)
        *reinterpret_cast<Vector*>(&sums[place(each)]) =
            totals[each] - offsets[place(each) / kLanes];
    }
  }

  void find_scales(int group) {
    std::fill_n(scales_[group], kSize, 0);
    for (int row = 0; row < kSize; row += kTileSide) {
      for (int k = group * kGroup; k < (group + 1) * kGroup; ++k) {
        for (int col = 0; col < kTileSide; ++col) {
          Real& scale = scales_[group][row + col];
          scale = larger(scale, power_in(lefts_.of[0][row + k]) *
                                    power_in(rights_.of[0][(k * kTileSide) + col]));
        }
      }
    }
  }

  Parts<Real, kSize> lefts_;
  Real scales_[kGroups][kSize];
  Real offsets_[kGroups][kSize];
  Real sums_[2][kSize];
  const Rights& rights_;
};

bool are_zeros(std::span<const float> values) {
  std::uint32_t any = 0;
  for (const float value : values) any |= bits_of(value);
  return any == 0;
}

template <class Real, int Bytes>
void add_product_in(const MatrixUnit& unit, Tile& sum, const Tile& left, const Tile& right,
                    const GroupExponents& exponents) {
  using Rows = RowProducts<Real, Bytes>;
  // Too little to carry a product past a tie, but it sends a tie away from zero.
  constexpr Real kNudge = 1 + Real{0x1p-16};
  const typename Rows::Rights rights(right.data(), kSourceA, kNudge);
  with_adder<Real>(unit, [&](const auto adder) {
    for (int first = 0; first < kElements; first += Rows::kSize) {
      // Most rows of a sparse matrix add nothing.
      if (are_zeros({&left[first], Rows::kSize})) {
        for (int at = first; at < first + Rows::kSize; ++at)
          sum[at] = static_cast<float>(as_read<Real>(sum[at]));
        continue;
      }
      Rows(left, rights, exponents, first).add_to(&sum[first], adder, passes(unit.fidelity));
    }
  });
}

template <int Bytes>
void add_any_product(const MatrixUnit& unit, Tile& sum, const Tile& left, const Tile& right) {
  const GroupExponents exponents{ShortExponents(left), ShortExponents(right)};
  if (exponents.suit_float(sum))
    return add_product_in<float, Bytes>(unit, sum, left, right, exponents);
  add_product_in<double, Bytes>(unit, sum, left, right, exponents);
}

template <class Real>
void add_in(const MatrixUnit& unit, Tile& __restrict tile, const Tile& other) {
  with_adder<Real>(unit, [&](const auto adder) {
    for (int at = 0; at < kElements; ++at) {
      const Real a = as_read<Real>(cut_to(tile[at], kFractionBits));
      const Real b = as_read<Real>(cut_to(other[at], kFractionBits));
      const Real scale = larger_size(larger_size(power_in(a), power_in(b)), kScaleOfZero<Real>);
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
  constexpr int kChunk = 2 * kTileSide;
  with_adder<Real>(unit, [&](const auto adder) {
    for (int first = 0; first < kElements; first += kChunk) {
      const Parts<Real, kChunk> a(&tile[first], kSourceA, 1);
      const Parts<Real, kChunk> b(&other[first], kSourceB, 1);
      alignas(64) Real scales[kChunk];
      alignas(64) Real dest[kChunk];
      for (int at = 0; at < kChunk; ++at) {
        scales[at] = larger_size(power_in(a.of[0][at]) * power_in(b.of[0][at]), kScaleOfZero<Real>);
        dest[at] = adder.sum(0, {a.of[0][at] * b.of[0][at], scales[at]});
      }
      for (int pass = 1; pass < passes(unit.fidelity); ++pass) {
        const Real shift = power_of_two<Real>(kPassShifts[pass]);
        for (int at = 0; at < kChunk; ++at)
          dest[at] = adder.sum(
              dest[at], {a.of[pass % 2][at] * b.of[pass / 2][at] * shift, scales[at] * shift});
      }
      for (int at = 0; at < kChunk; ++at) tile[first + at] = static_cast<float>(dest[at]);
    }
  });
}

void multiply_any(const MatrixUnit& unit, Tile& tile, const Tile& other) {
  if (exponents_within(tile, kFloorForFloat / 2, kMostForFloat / 2) &&
      exponents_within(other, kFloorForFloat / 2, kMostForFloat / 2))
    return multiply_in<float>(unit, tile, other);
  multiply_in<double>(unit, tile, other);
}

template <int Bytes>
using VectorBytes = std::integral_constant<int, Bytes>;

#ifdef __x86_64__
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl,fma"),
  gnu::flatten]] void with_512_bits(const auto& work) {
  work(VectorBytes<64>{});
}
[[gnu::target("avx2,fma"), gnu::flatten]] void with_256_bits(const auto& work) {
  work(VectorBytes<32>{});
}
#endif

/// Does `work` with the widest vectors that the CPU has. The result does not depend on them.
void vectorised(const auto& work) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bw")) return with_512_bits(work);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return with_256_bits(work);
#endif
  work(VectorBytes<16>{});
}

}  // namespace

void MatrixUnit::add_product(Tile& sum, const Tile& left, const Tile& right) const {
  vectorised([&](auto bytes) { add_any_product<bytes>(*this, sum, left, right); });
}

void MatrixUnit::add(Tile& tile, const Tile& other) const {
  vectorised([&](auto) { add_any(*this, tile, other); });
}

void MatrixUnit::subtract(Tile& tile, const Tile& other) const {
  vectorised([&](auto) {
    Tile negated;
    for (int at = 0; at < kElements; ++at) negated[at] = -other[at];
    add_any(*this, tile, negated);
  });
}

void MatrixUnit::multiply(Tile& tile, const Tile& other) const {
  vectorised([&](auto) { multiply_any(*this, tile, other); });
}

}  // namespace tw::executor
