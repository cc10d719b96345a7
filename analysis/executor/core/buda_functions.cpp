#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "analysis/executor/core/float_bits.h"
#include "analysis/executor/core/vector_unit.h"
#include "support/error.h"
#include "support/vectorised.h"

// The constants are those of tt-llk-wh-b0 (250dd61) and tt-llk-gs (d959de4), which Buda pins.

namespace tw::executor {
namespace {

constexpr int kBfloat16Bits = 7;
constexpr int kFloat16Bits = 10;

/// Holds for magnitudes from `from` up to that of the next line.
struct Line {
  float from;
  float slope;
  float offset;
};
template <std::size_t Count>
using Lines = std::array<Line, Count>;

constexpr Lines<3> kTanh{{{0, 0.90625F, 0}, {1, 0.09375F, 0.8125F}, {2, 0, 1}}};

/// Of a number that is not negative. Unlike `lround`, it vectorises.
std::int32_t nearest_whole(float x) { return (static_cast<std::int32_t>(2 * x) + 1) / 2; }

/// The two chips share these methods. `Chip` has their arithmetic and what else differs.
template <class Chip>
struct Methods {
  static float times(float a, float b) { return Chip::mad(a, b, 0); }
  static float plus(float a, float b) { return Chip::mad(a, 1, b); }

  template <std::size_t Count>
  static float even(const Lines<Count>& lines, float x) {
    float slope = 0;
    float offset = 0;
#pragma GCC unroll 6
    for (const Line& line : lines) {
      slope = std::abs(x) >= line.from ? line.slope : slope;
      offset = std::abs(x) >= line.from ? line.offset : offset;
    }
    return Chip::mad(slope, std::abs(x), offset);
  }

  template <std::size_t Count>
  static float odd(const Lines<Count>& lines, float x) {
    return std::copysign(even(lines, x), x);
  }

  /// Of the magnitude, by Newton's steps on the mantissa. Zero counts as 2^-127.
  static float inverse(float x, bool approximate) {
    const float negated = -std::abs(with_exponent(x, -1));
    const auto refined = [&](float y) { return times(y, Chip::mad(negated, y, 2)); };
    const float rough = refined(refined(Chip::kLog2E));
    const float y = approximate ? rough : refined(rough);
    const int exponent = exponent_of(y) - exponent_of(x) - 1;
    return exponent < -kFloatBias ? 0 : with_exponent(y, exponent);
  }

  /// A parabola below 1, squared once for each halving that brought the argument there.
  static float exponential(float x) {
    const int halvings = exponent_of(x) + 1;
    const float small = std::abs(halvings > 0 ? with_exponent(x, -1) : x);
    float y = Chip::mad(small, Chip::mad(small, Chip::kExpSquare, Chip::kExpLinear), 1);
#pragma GCC unroll 8
    for (int done = 0; done < 8; ++done) y = done < halvings ? Chip::held(y * y) : y;
    return x < 0 ? inverse(y, false) : y;
  }

  /// A cubic in the mantissa.
  static float logarithm(float x) {
    const float mantissa = with_exponent(x, 0);
    const auto& [cubic, square, linear, constant] = Chip::kLogSeries;
    const float series = Chip::mad(
        mantissa, Chip::mad(mantissa, Chip::mad(mantissa, cubic, square), linear), constant);
    const float y = Chip::mad(static_cast<float>(exponent_of(x)), Chip::kLn2, series);
    return x == 0 ? -std::numeric_limits<float>::infinity() : y;
  }

  static float square_root(float x, bool approximate) {
    float y = Chip::held(float_of(0x5F370000 - (bits_of(x) >> 1U)));
    y = Chip::refined_inverse_root(Chip::refined_inverse_root(y, x), x);
    const float halved_exponent = float_of((bits_of(1) + bits_of(x)) >> 1U);
    return approximate ? halved_exponent : x == 0 ? x : times(y, x);
  }

  /// Maclaurin's series, whose terms are `first` times rising powers of the square of `x`.
  static float series(const std::array<float, 5>& factors, float first, float x, bool approximate) {
    float power = first;
    float sum = first;
#pragma GCC unroll 5
    for (std::size_t term = 0; term < factors.size(); ++term) {
      power = times(times(power, x), x);
      sum = approximate && term >= 3 ? sum : Chip::mad(Chip::literal(factors[term]), power, sum);
    }
    return sum;
  }
  static float sine_series(float x, bool approximate) {
    return series({-0.166666666F, 0.0083333333F, -0.0001984126F, 0.0000027557F, -0.00000002505F}, x,
                  x, approximate);
  }
  static float cosine_series(float x, bool approximate) {
    return series({-0.5F, 0.0416666666F, -0.0013888888F, 0.0000248015F, -0.0000002755F}, 1, x,
                  approximate);
  }

 private:
  Methods() = default;
  friend Chip;
};

struct Wormhole : Methods<Wormhole> {
  static constexpr float kLog2E = 1.442695F;
  static constexpr float kLn2 = 0.692871F;
  static constexpr float kExpSquare = 0.8373F;
  static constexpr float kExpLinear = cut_to(0.863281F, kBfloat16Bits);
  static constexpr std::array kLogSeries{0.1058F, -0.7166F, 2.0871F, -1.4753F};

  static float held(float x) { return x; }
  static float literal(float x) { return x; }
  static float mad(float a, float b, float c) { return multiply_add(a, b, c); }

  static float refined_inverse_root(float y, float x) { return mad(y * y, x * -0.5F, 1.5F) * y; }

  /// Schraudolph's: a linear function of `x`, read as the bits of a float.
  static float quick_exponential(float x) {
    const float linear = mad(std::max(x, -88.5F), 369.329925537109375F, 32500.818359375F);
    const auto steps = nearest_whole(std::min(65535.0F, std::abs(linear)));
    return float_of(static_cast<std::uint32_t>(steps) << 15U);
  }

  static float sigmoid(float x) {
    static constexpr Lines<6> kAboveHalf{{{0, 0x1.f64p-3F, -0x1.06p-11F},
                                          {0.5F, 0x1.bdp-3F, 0x1.f2p-7F},
                                          {1, 0x1.628p-3F, 0x1.ea8p-5F},
                                          {1.5F, 0x1.028p-3F, 0x1.09cp-3F},
                                          {2, 0x1.8d4p-5F, 0x1.33p-2F},
                                          {4, 0, 0x1.ffcp-2F}}};
    return odd(kAboveHalf, x) + 0.5F;
  }

  static float gelu(float x, bool /*approximate*/) {
    static constexpr Lines<6> kEvenPart{{{0, 0x1.8acp-3F, -0x1.b6p-14F},
                                         {0.5F, 0x1.f9cp-2F, -0x1.488p-3F},
                                         {1, 0x1.3ccp-1F, -0x1.1e4p-2F},
                                         {1.5F, 0x1.384p-1F, -0x1.0dcp-2F},
                                         {2, 0x1.148p-1F, -0x1.e9p-4F},
                                         {3, 0.5F, 0}}};
    return mad(x, 0.5F, even(kEvenPart, x));
  }

  static float gelu_derivative(float x, bool approximate) {
    static constexpr Lines<6> kSlope{{{0, 0x1.998p-1F, 0.5F},
                                      {0.5F, 0x1.998p-2F, 0x1.668p-1F},
                                      {1, 0x1.998p-4F, 0x1.fbp-1F},
                                      {1.5F, -0x1.70cp-4F, 0x1.45p0F},
                                      {2, -0x1.334p-4F, 0x1.3c4p0F},
                                      {3, 0, 1}}};
    static constexpr Lines<3> kAboveHalf{{{0, 0.375F, 0}, {1, 0.125F, 0.25F}, {2, 0, 0.5F}}};
    const float direct = odd(kSlope, x);
    const float built = mad(exponential(x * x * -0.5F) * x, 0.3984375F, odd(kAboveHalf, x)) + 0.5F;
    return approximate ? (direct < 0 ? direct + 1 : direct) : built;
  }

  /// Takes whole half turns off, as many as fit 16 bits.
  template <class Series>
  static float periodic(float x, const Series& series) {
    const float half_turns = x * std::numbers::inv_pi_v<float>;
    const auto whole = nearest_whole(std::min(32767.0F, std::abs(half_turns)));
    const float y = series((half_turns - std::copysign(static_cast<float>(whole), x)) *
                           std::numbers::pi_v<float>);
    return whole % 2 == 0 ? y : -y;
  }
  static float sine(float x, bool approximate) {
    return periodic(x, [=](float rest) { return sine_series(rest, approximate); });
  }
  static float cosine(float x, bool approximate) {
    return periodic(x, [=](float rest) { return cosine_series(rest, approximate); });
  }
};

/// Its registers have 10 bits of mantissa. That each result is truncated to them is an assumption.
struct Grayskull : Methods<Grayskull> {
  static constexpr float kLog2E = 1.4423828125F;
  static constexpr float kLn2 = 0.69287109375F;
  static constexpr float kExpSquare = 0.8369140625F;
  static constexpr float kExpLinear = 0.86328125F;
  static constexpr std::array kLogSeries{
      cut_to(0.1058F, kFloat16Bits), cut_to(-0.7122F, kFloat16Bits), cut_to(2.0869F, kFloat16Bits),
      cut_to(-1.4753F, kFloat16Bits)};

  static float held(float x) { return cut_to(x, kFloat16Bits); }
  static float literal(float x) { return cut_to(x, kBfloat16Bits); }
  static float mad(float a, float b, float c) { return held(multiply_add(a, b, c)); }

  static float refined_inverse_root(float y, float x) {
    return times(plus(mad(times(times(y, y), x), -0.5F, 1), 0.5F), y);
  }

  /// Adding 192 leaves eighths in the last bits, which then become exponent and mantissa.
  static float quick_exponential(float x) {
    const std::uint32_t eighths = (bits_of(mad(x, kLog2E, 192)) - bits_of(192)) >> 13U;
    const float y = float_of(bits_of(1) + (eighths << 20U));
    return x >= 89 ? std::numeric_limits<float>::infinity() : x < -42 ? 0 : y;
  }

  static float sigmoid(float x) {
    static constexpr Lines<3> kAboveHalf{
        {{0, 0.2265625F, 0}, {1, 0.265625F, -0.046875F}, {2, 0, 0.5F}}};
    return plus(odd(kAboveHalf, x), 0.5F);
  }

  /// Twice the normal distribution function, less 1.
  static float centred_distribution(float x, float stretch, bool approximate) {
    static constexpr Lines<3> kOfX{{{0, 0.75F, 0}, {1, 0.265625F, 0.4375F}, {2, 0, 1}}};
    static constexpr Lines<3> kOfCubic{{{0, 0.75F, 0}, {1, 0.25F, 0.5F}, {2, 0, 1}}};
    const float cubic = times(mad(times(times(x, x), x), literal(0.044715F), x), literal(stretch));
    return approximate ? odd(kOfX, x) : odd(kOfCubic, cubic);
  }

  static float gelu(float x, bool approximate) {
    return times(mad(x, centred_distribution(x, 0.7969F, approximate), x), 0.5F);
  }

  static float gelu_derivative(float x, bool approximate) {
    const float exponent = times(times(x, x), -0.5F);
    const float bell = approximate ? quick_exponential(exponent) : exponential(exponent);
    return plus(times(times(bell, 0.3984375F), x),
                mad(centred_distribution(x, 0.79788F, approximate), 0.5F, 0.5F));
  }

  /// They hold from 0 to 2 pi.
  static float sine(float x, bool approximate) {
    return -sine_series(plus(x, -literal(std::numbers::pi_v<float>)), approximate);
  }
  static float cosine(float x, bool approximate) {
    return -cosine_series(plus(x, -literal(std::numbers::pi_v<float>)), approximate);
  }
};

template <class Chip, bool Approximate>
void apply_on(Tile& tile, const chip::Function& own) {
  const auto each = [&](const auto& function) {
    for (float& value : tile) value = function(value);
  };
  switch (own.function) {
    case OpKind::exp:
      return each(
          [](float x) { return Approximate ? Chip::quick_exponential(x) : Chip::exponential(x); });
    case OpKind::log:
      return each([](float x) { return Chip::logarithm(x); });
    case OpKind::sqrt:
      return each([](float x) { return Chip::square_root(x, Approximate); });
    case OpKind::reciprocal:
      return each([](float x) { return Chip::inverse(x, Approximate) * (x < 0 ? -1.0F : 1.0F); });
    case OpKind::sigmoid:
      return each([](float x) { return Chip::sigmoid(x); });
    case OpKind::tanh:
      return each([](float x) { return Chip::odd(kTanh, x); });
    case OpKind::sine:
      return each([](float x) { return Chip::sine(x, Approximate); });
    case OpKind::cosine:
      return each([](float x) { return Chip::cosine(x, Approximate); });
    case OpKind::gelu:
      return each([](float x) { return Chip::gelu(x, Approximate); });
    case OpKind::gelu_derivative:
      return each([](float x) { return Chip::gelu_derivative(x, Approximate); });
    case OpKind::lrelu:
      return each([slope = cut_to(own.slope, kBfloat16Bits)](float x) {
        return x < 0 ? Chip::held(x * slope) : x;
      });
    case OpKind::square:
    case OpKind::power: {
      // No exponent gives less than the square. Beyond 2^17 factors, nothing changes but the sign.
      constexpr int kMostFactors = 1 << 17;
      const int asked = own.function == OpKind::power ? std::max(2, own.exp) : 2;
      const Tile base = tile;
      for (int left = std::min(asked, kMostFactors + (asked % 2)); left > 1; --left) {
        for (std::size_t at = 0; at < tile.size(); ++at) tile[at] = Chip::held(tile[at] * base[at]);
      }
      return;
    }
    default:
      fail_internally("not a function that Buda approximates");
  }
}

}  // namespace

TW_VECTORISED void apply_grayskull_function(Tile& tile, const chip::Function& own,
                                            bool approximate) {
  approximate ? apply_on<Grayskull, true>(tile, own) : apply_on<Grayskull, false>(tile, own);
}

TW_VECTORISED void apply_wormhole_function(Tile& tile, const chip::Function& own,
                                           bool approximate) {
  approximate ? apply_on<Wormhole, true>(tile, own) : apply_on<Wormhole, false>(tile, own);
}

}  // namespace tw::executor
