#include "arch/rounding.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <vector>

#include "support/rng.h"

namespace tw {
namespace {

using Values = std::vector<float>;

std::uint32_t bits_of(float value) { return std::bit_cast<std::uint32_t>(value); }

Values rounded(Values values, DataFormat format,
               decltype(&round_to_format) round = round_to_format) {
  const std::size_t count = values.size();
  values.resize((count + 1023) / 1024 * 1024);
  for (std::size_t start = 0; start < count; start += 1024) {
    round(TileValues(&values[start], 1024), format);
  }
  values.resize(count);
  return values;
}

/// Every 16-bit pattern as the top half of a float32, with `low` beneath it.
Values every_top_half(std::uint32_t low) {
  Values values;
  for (std::uint32_t top = 0; top <= 0xFFFF; ++top) {
    values.push_back(std::bit_cast<float>(top << 16U | low));
  }
  return values;
}

void expect_same_bits(const Values& found, const Values& expected, const Values& given) {
  const auto [wrong, right] = std::ranges::mismatch(found, expected, {}, bits_of, bits_of);
  if (wrong == found.end()) return;
  ADD_FAILURE() << std::hexfloat << given[wrong - found.begin()] << " became " << *wrong << ", not "
                << *right;
}

/// The chip's Float16 has no subnormals, and exponent 31 is finite.
float float16_value(int pattern) {
  const int exponent = (pattern >> 10) & 31;
  const float magnitude = exponent == 0 ? 0 : std::ldexp(1024.0F + (pattern & 1023), exponent - 25);
  return (pattern & 0x8000) != 0 ? -magnitude : magnitude;
}

TEST(Rounding, Float16bTruncatesEveryPattern) {
  for (const std::uint32_t low : {0x0000U, 0x0001U, 0x8000U, 0xFFFFU}) {
    const Values given = every_top_half(low);
    expect_same_bits(rounded(given, DataFormat::Float16_b), every_top_half(0), given);
  }
}

TEST(Rounding, Float16KeepsEveryPatternAndTruncatesWhatLiesBetween) {
  Values patterns;
  Values just_below_next;
  for (int pattern = 0; pattern <= 0xFFFF; ++pattern) {
    patterns.push_back(float16_value(pattern));
    just_below_next.push_back(std::bit_cast<float>(bits_of(patterns.back()) | 0x1FFFU));
  }
  expect_same_bits(rounded(patterns, DataFormat::Float16), patterns, patterns);
  expect_same_bits(rounded(just_below_next, DataFormat::Float16), patterns, just_below_next);
}

TEST(Rounding, Float16FlushesAndSaturates) {
  const Values given = every_top_half(0);
  Values expected;
  for (const float value : given) {
    const float magnitude = std::abs(value) < 0x1p17F ? std::abs(value) : float16_value(0x7FFF);
    expected.push_back(std::copysign(magnitude < 0x1p-14F ? 0 : magnitude, value));
  }
  expect_same_bits(rounded(given, DataFormat::Float16), expected, given);
}

TEST(Rounding, AnAccumulatorTakesTheNearestValueAndTiesToEven) {
  const Values given{1 + 0x1p-8F, 1 + 0x3p-8F, 1 + 0x1.1p-8F, -2 + 0x1p-10F, INFINITY};
  EXPECT_EQ(rounded(given, DataFormat::Float16_b, round_to_nearest),
            (Values{1, 1 + 0x1p-6F, 1 + 0x1p-7F, -2, INFINITY}));
}

/// The definition in real numbers, for values within the exponent's range.
Values block_float_by_arithmetic(Values values, int magnitude_bits) {
  for (auto block = values.begin(); block != values.end(); block += 16) {
    const float top = std::abs(
        *std::ranges::max_element(block, block + 16, {}, [](float x) { return std::abs(x); }));
    const double step = std::ldexp(1.0, std::ilogb(top) - (magnitude_bits - 1));
    std::for_each(block, block + 16, [&](float& value) {
      const double steps =
          std::min(std::round(std::abs(value) / step), (1 << magnitude_bits) - 1.0);
      value = steps == 0 ? 0 : static_cast<float>(std::copysign(steps * step, value));
    });
  }
  return values;
}

TEST(Rounding, BlockFloatsMatchTheirDefinitionOverEveryPattern) {
  struct Case {
    DataFormat format;
    int magnitude_bits;
    float least;
    float most;
  };
  Rng rng(1);
  for (const Case& each :
       {Case{DataFormat::Bfp8_b, 7, 0x1p-126F, INFINITY},
        Case{DataFormat::Bfp4_b, 3, 0x1p-126F, INFINITY},
        Case{DataFormat::Bfp2_b, 1, 0x1p-126F, INFINITY},
        Case{DataFormat::Bfp8, 7, 0x1p-15F, 0x1p17F}, Case{DataFormat::Bfp4, 3, 0x1p-15F, 0x1p17F},
        Case{DataFormat::Bfp2, 1, 0x1p-15F, 0x1p17F}}) {
    Values given = every_top_half(0);
    std::erase_if(given,
                  [&](float x) { return !(std::abs(x) >= each.least && std::abs(x) < each.most); });
    // In order, neighbours share their own exponent. Then they meet others up to 2^10 apart.
    for (int pass = 0; pass < 2; ++pass) {
      expect_same_bits(rounded(given, each.format),
                       block_float_by_arithmetic(given, each.magnitude_bits), given);
      for (std::size_t index = 0; index < given.size(); ++index) {
        std::swap(given[index], given[(index + rng.below(1280)) % given.size()]);
      }
    }
  }
}

TEST(Rounding, BlockFloatsShareAnExponentAmongSixteen) {
  Values given(32, 0.3F);
  given[0] = 100;
  given[1] = -0.5F;
  const Values found = rounded(given, DataFormat::Bfp8_b);
  EXPECT_EQ(found[1], -1) << "half rounds away from zero";
  EXPECT_EQ(found[15], 0);
  EXPECT_EQ(found[16], 77.0F / 256);
}

TEST(Rounding, ANarrowSharedExponentIsClamped) {
  EXPECT_EQ(rounded({1e9F}, DataFormat::Bfp8), Values{127 * 0x1p10F});
  EXPECT_EQ(rounded({1e-9F, 0}, DataFormat::Bfp8), (Values{0x1p-15F, 0}));
}

TEST(Rounding, IntegersRoundAndClampAndRawWordsStay) {
  const Values given{2.5F, -2.5F, 300, -300};
  EXPECT_EQ(rounded(given, DataFormat::Int8), (Values{3, -3, 127, -127}));
  EXPECT_EQ(rounded(given, DataFormat::UInt8), (Values{3, 0, 255, 0}));
  const Values words = every_top_half(0x1234);
  expect_same_bits(rounded(words, DataFormat::RawUInt32), words, words);
}

}  // namespace
}  // namespace tw
