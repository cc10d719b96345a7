#include "arch/rounding.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "support/vectorised.h"

namespace tw {
namespace {

// Of float32.
constexpr int kMantissaBits = 23;
constexpr int kExponentBits = 8;
constexpr int kBias = 127;
constexpr std::uint32_t kSign = 1U << 31U;
constexpr std::uint32_t kHiddenBit = 1U << kMantissaBits;
constexpr std::uint32_t kInfinity = 0x7F800000;

constexpr int kValuesPerExponent = 16;

std::uint32_t bits_of(float value) { return std::bit_cast<std::uint32_t>(value); }
float float_of(std::uint32_t bits) { return std::bit_cast<float>(bits); }

/// Unlike std::min it takes values, which lets loops vectorise.
std::uint32_t least_of(std::uint32_t a, std::uint32_t b) { return a < b ? a : b; }

/// The float32 exponent fields that a narrower exponent can stand for. It has no infinity.
struct ExponentRange {
  std::uint32_t least = 0;
  std::uint32_t most = (1U << kExponentBits) - 1;

  explicit ExponentRange(int bits) {
    if (bits == kExponentBits) return;
    least = kBias - ((1U << (bits - 1)) - 1);
    most = least + (1U << bits) - 1;
  }
  [[nodiscard]] std::uint32_t largest() const { return (most << kMantissaBits) | (kHiddenBit - 1); }
};

int mantissa_bits(DataFormat format) {
  constexpr int kTf32MantissaBits = 10;
  if (format == DataFormat::Tf32) return kTf32MantissaBits;
  return element_bits(format) - 1 - (is_block_float(format) ? 0 : exponent_bits(format));
}

TW_VECTORISED void truncate(TileValues values, int kept_bits, ExponentRange range) {
  const std::uint32_t kept = ~0U << (kMantissaBits - kept_bits);
  const std::uint32_t smallest = range.least == 0 ? 0 : (range.least + 1) << kMantissaBits;
  for (float& value : values) {
    const std::uint32_t magnitude = std::min(bits_of(value) & ~kSign, range.largest());
    value = float_of((bits_of(value) & kSign) | (magnitude < smallest ? 0 : magnitude & kept));
  }
}

/// Adds what makes a truncation to `kept_bits` round to nearest.
TW_VECTORISED void add_half_unit(TileValues values, int kept_bits) {
  const int dropped = kMantissaBits - kept_bits;
  const std::uint32_t just_under_half = (1U << (dropped - 1)) - 1;
  for (float& value : values) {
    const std::uint32_t bits = bits_of(value);
    const std::uint32_t odd = (bits >> dropped) & 1U;
    value = float_of((bits & ~kSign) < kInfinity ? bits + just_under_half + odd : bits);
  }
}

/// Rounds half away from zero. Subnormals and minus zero become 0, and NaN becomes infinity.
TW_VECTORISED void round_as_a_core(TileValues values, int kept_bits, bool truncates) {
  const int dropped = kMantissaBits - kept_bits;
  const std::uint32_t half = truncates ? 0 : 1U << (dropped - 1);
  for (float& value : values) {
    const std::uint32_t magnitude =
        (std::min(bits_of(value) & ~kSign, kInfinity) + half) & (~0U << dropped);
    value = float_of(magnitude < kHiddenBit ? 0 : magnitude | (bits_of(value) & kSign));
  }
}

/// Rounds each magnitude to `rounded_bits`, and then truncates it to `kept_bits`.
TW_VECTORISED void share_exponents(TileValues values, int rounded_bits, int kept_bits,
                                   ExponentRange range) {
  const std::uint32_t smallest = range.least << kMantissaBits;
  const int dropped = kMantissaBits + 1 - rounded_bits;
  const std::uint32_t largest = range.largest();
  const std::uint32_t half = 1U << (dropped - 1);
  const std::uint32_t most_steps = (1U << rounded_bits) - 1;
  const int truncated = rounded_bits - kept_bits;
  const float two_steps = 2 / static_cast<float>(1 << (kept_bits - 1));
  std::array<std::uint32_t, TileValues::extent> shared;
  for (std::size_t start = 0; start < values.size(); start += kValuesPerExponent) {
    std::int32_t top = 0;
#pragma GCC unroll 1
    for (int at = 0; at < kValuesPerExponent; ++at) {
      const auto size = static_cast<std::int32_t>(bits_of(values[start + at]) & ~kSign);
      top = size > top ? size : top;
    }
    const std::uint32_t field = std::clamp<std::uint32_t>(top, smallest, largest) >> kMantissaBits;
    for (int at = 0; at < kValuesPerExponent; ++at) shared[start + at] = field;
  }
  for (std::size_t at = 0; at < values.size(); ++at) {
    const std::uint32_t bits = bits_of(values[at]);
    const std::uint32_t given = bits & ~kSign;
    const std::uint32_t magnitude = least_of(given > smallest ? given : smallest, largest);
    const std::uint32_t shift = least_of(shared[at] - (magnitude >> kMantissaBits), 31);
    const std::uint32_t aligned = (kHiddenBit | (magnitude & (kHiddenBit - 1))) >> shift;
    const auto steps =
        static_cast<std::int32_t>(least_of((aligned + half) >> dropped, most_steps) >> truncated);
    // Half the shared power of two is finite even beside an infinity.
    const std::uint32_t half_scale = shared[at] > 1 ? (shared[at] - 1) << kMantissaBits
                                                    : (shared[at] + 1) << (kMantissaBits - 2);
    const std::uint32_t rounded =
        bits_of(static_cast<float>(steps) * two_steps * float_of(half_scale));
    values[at] = float_of(given == 0 || steps == 0 ? 0 : rounded | (bits & kSign));
  }
}

bool is_short_float(DataFormat format) {
  return exponent_bits(format) > 0 && !is_block_float(format) && format != DataFormat::Float32;
}

void round_to_integers(TileValues values, DataFormat format) {
  // The signed formats are sign and magnitude, so their range is symmetric.
  const bool is_signed = format == DataFormat::Int8 || format == DataFormat::Int32;
  const float most = std::ldexp(1.0F, element_bits(format) - (is_signed ? 1 : 0)) - 1;
  for (float& value : values) value = std::clamp(std::round(value), is_signed ? -most : 0, most);
}

}  // namespace

void round_to_format(TileValues values, DataFormat format) {
  if (format == DataFormat::Float32 || is_raw(format)) return;
  if (is_integer(format)) {
    round_to_integers(values, format);
  } else if (is_block_float(format)) {
    const int bits = mantissa_bits(format);
    share_exponents(values, bits, bits, ExponentRange(exponent_bits(format)));
  } else {
    truncate(values, mantissa_bits(format), ExponentRange(exponent_bits(format)));
  }
}

void round_to_nearest(TileValues values, DataFormat format) {
  if (is_short_float(format)) add_half_unit(values, mantissa_bits(format));
  round_to_format(values, format);
}

void round_half_away(TileValues values, DataFormat format) {
  if (is_short_float(format)) round_as_a_core(values, mantissa_bits(format), false);
  if (format != DataFormat::Float16_b) round_to_format(values, format);
}

void pack_to_format(TileValues values, DataFormat format, BlockPacking packing) {
  if (!is_block_float(format)) {
    return element_bits(format) == 16 ? round_half_away(values, format)
                                      : round_to_format(values, format);
  }
  const int bits = mantissa_bits(DataFormat::Bfp8);
  const ExponentRange range(exponent_bits(format));
  const bool truncates = packing == BlockPacking::truncates_to_7_bits;
  round_as_a_core(values, truncates ? bits : bits - 1, truncates);
  if (exponent_bits(format) < kExponentBits) truncate(values, bits, range);
  share_exponents(values, bits, mantissa_bits(format), range);
}

}  // namespace tw
