#include "analysis/executor/tile_math.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numbers>
#include <random>
#include <utility>

#include "support/error.h"
#include "support/vectorised.h"

// glibc has vector versions of these, but declares them only under -ffast-math.
#if defined(__x86_64__) && !defined(__clang__) && __GLIBC__ == 2 && __GLIBC_MINOR__ >= 35
extern "C" {
[[gnu::simd("notinbranch")]] double exp(double) noexcept;
[[gnu::simd("notinbranch")]] float logf(float) noexcept;
[[gnu::simd("notinbranch")]] float tanhf(float) noexcept;
[[gnu::simd("notinbranch")]] float erff(float) noexcept;
[[gnu::simd("notinbranch")]] float sinf(float) noexcept;
[[gnu::simd("notinbranch")]] float cosf(float) noexcept;
}
#endif

namespace tw::executor {
namespace {

constexpr float kInverseSqrt2 = std::numbers::sqrt2_v<float> / 2;
constexpr float kInverseSqrt2Pi = std::numbers::inv_sqrtpi_v<float> * kInverseSqrt2;

template <class Function>
void map(Tile& tile, Function function) {
  for (float& value : tile) value = function(value);
}

template <class Function>
void zip(Tile& __restrict tile, const Tile& other, Function function) {
  for (std::size_t index = 0; index < tile.size(); ++index) {
    tile[index] = function(tile[index], other[index]);
  }
}

/// Works in double precision, so that the result is correctly rounded on every CPU: a softmax
/// magnifies the last bit. Flushes subnormal results. Attention masks would send the
/// library's version down its scalar path, so those arguments never reach it.
void exponential(Tile& tile) {
  constexpr float kUnderflows = -87.3F;
  const Tile arguments = tile;
  map(tile, [](float x) { return x < kUnderflows ? 0 : x; });
  map(tile, [](float x) { return static_cast<float>(exp(double{x})); });
  zip(tile, arguments, [](float power, float x) { return x < kUnderflows ? 0 : power; });
}

/// The normal distribution's cumulative function, by erf or by its tanh approximation.
void normal_cdf(Tile& tile, bool approximate) {
  if (approximate) {
    map(tile, [](float x) { return tanhf(2 * kInverseSqrt2Pi * (x + (0.044715F * x * x * x))); });
  } else {
    map(tile, [](float x) { return erff(x * kInverseSqrt2); });
  }
  map(tile, [](float x) { return (1 + x) / 2; });
}

void gelu(Tile& tile, bool approximate) {
  const Tile arguments = tile;
  normal_cdf(tile, approximate);
  zip(tile, arguments, std::multiplies());
}

void gelu_derivative(Tile& tile, bool approximate) {
  Tile slope = tile;
  map(slope, [](float x) { return -x * x / 2; });
  exponential(slope);
  zip(slope, tile, [](float bell, float x) { return x * bell * kInverseSqrt2Pi; });
  normal_cdf(tile, approximate);
  zip(tile, slope, std::plus());
}

/// The kernel multiplies `exponent` times, so any exponent below 1 gives 1.
void power(Tile& tile, int exponent) {
  Tile base = tile;
  tile.fill(1);
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) zip(tile, base, std::multiplies());
    map(base, [](float x) { return x * x; });
  }
}

/// A chip's random bits cannot be reproduced. This drops the elements that Tenstorrent's CPU model
/// drops: the same in every tile, whatever the seed.
void dropout(Tile& tile, float probability) {
  std::mt19937 bits;  // NOLINT(bugprone-random-generator-seed): the sequence is meant to repeat.
  for (float& value : tile) {
    const auto low = static_cast<double>(bits());
    const double draw = (low + (static_cast<double>(bits()) * 0x1p32)) * 0x1p-64;
    value = draw < probability ? 0 : value / (1 - probability);
  }
}

}  // namespace

TW_VECTORISED void apply_function(Tile& tile, const chip::Function& own, bool approximate) {
  switch (own.function) {
    case OpKind::exp:
      return exponential(tile);
    case OpKind::log:
      return map(tile, [](float x) { return logf(x); });
    case OpKind::sqrt:
      return map(tile, [](float x) { return std::sqrt(x); });
    case OpKind::reciprocal:
      return map(tile, [](float x) { return 1 / x; });
    case OpKind::sigmoid:
      map(tile, std::negate());
      exponential(tile);
      return map(tile, [](float x) { return 1 / (1 + x); });
    case OpKind::tanh:
      return map(tile, [](float x) { return tanhf(x); });
    case OpKind::square:
      return map(tile, [](float x) { return x * x; });
    case OpKind::sine:
      return map(tile, [](float x) { return sinf(x); });
    case OpKind::cosine:
      return map(tile, [](float x) { return cosf(x); });
    case OpKind::abs:
      return map(tile, [](float x) { return std::abs(x); });
    case OpKind::gelu:
      return gelu(tile, approximate);
    case OpKind::gelu_derivative:
      return gelu_derivative(tile, approximate);
    case OpKind::lrelu:
      return map(tile, [slope = own.slope](float x) { return x > 0 ? x : x * slope; });
    case OpKind::power:
      return power(tile, own.exp);
    case OpKind::dropout:
      return dropout(tile, own.p);
    default:
      fail_internally("not a function of the vector unit");
  }
}

TW_VECTORISED void combine(Tile& tile, const Tile& other, OpKind op, float zero_point) {
  switch (op) {
    case OpKind::add:
      return zip(tile, other, std::plus());
    case OpKind::subtract:
      return zip(tile, other, std::minus());
    case OpKind::multiply:
      return zip(tile, other, std::multiplies());
    case OpKind::maximum:
      return zip(tile, other, [](float a, float b) { return a < b ? b : a; });
    case OpKind::quantization:
    case OpKind::requantization:
      // In two passes, since a fused multiply-add could round to the other integer.
      zip(tile, other, std::multiplies());
      return map(tile, [=](float x) { return x + zero_point; });
    case OpKind::dequantization:
      return zip(tile, other, [=](float x, float scale) { return (x - zero_point) * scale; });
    default:
      fail_internally("not a binary op");
  }
}

TW_VECTORISED void apply_relu(Tile& tile, ReluMode mode, float threshold) {
  if (mode == ReluMode::min) {
    map(tile, [=](float x) { return x < threshold ? 0 : x; });
  } else if (mode == ReluMode::max) {
    map(tile, [=](float x) { return x < 0 ? 0 : x; });
    map(tile, [=](float x) { return x > threshold ? threshold : x; });
  }
}

TW_VECTORISED void spread(Tile& tile, Axis axis) {
  for (int row = 0; row < kTileSide; ++row) {
    if (axis == Axis::c) {
      std::fill_n(tile.row(row), kTileSide, float{*tile.row(row)});
    } else if (row > 0) {
      std::copy_n(tile.row(0), kTileSide, tile.row(row));
    }
  }
}

void transpose(Tile& tile) {
  for (int row = 1; row < kTileSide; ++row) {
    for (int col = 0; col < row; ++col) std::swap(tile.row(row)[col], tile.row(col)[row]);
  }
}

TW_VECTORISED bool holds_nan(const Tile& tile) {
  int found = 0;
  for (const float value : tile) found |= std::isnan(value) ? 1 : 0;
  return found != 0;
}

void keep_corner(Tile& tile, Extent kept, const Tile& rest) {
  if (kept == kFullTile) return;
  for (int row = 0; row < kTileSide; ++row) {
    const int first = row < kept.rows ? kept.cols : 0;
    std::copy(rest.row(row) + first, rest.row(row) + kTileSide, tile.row(row) + first);
  }
}

}  // namespace tw::executor
