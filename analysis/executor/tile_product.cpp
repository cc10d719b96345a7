#include "analysis/executor/tile_product.h"

#include <bit>
#include <cstddef>

#include "arch/rounding.h"
#include "support/vectorised.h"

namespace tw::executor {
namespace {

constexpr int kBlockRows = 4;

/// Part of a product, two vectors wide, that stays in registers.
template <int Lanes>
struct Block {
  using Vector [[gnu::vector_size(Lanes * sizeof(float)), gnu::may_alias]] = float;
  static constexpr int kInterleavedSums = 8;

  Vector parts[kBlockRows][2] = {};

  /// Sums terms `first`, `first + Stride` and so on of the inner dimension: the even ones among
  /// them and the odd ones apart, down to eight interleaved sums. This is more accurate than a
  /// running sum, and rounds as Tenstorrent's CPU model does.
  template <int Stride>
  [[gnu::always_inline]] void sum_terms(const float* left, const float* right, int first) {
    if constexpr (Stride < kInterleavedSums) {
      sum_terms<2 * Stride>(left, right, first);
      Block odd;
      odd.template sum_terms<2 * Stride>(left, right, first + Stride);
#pragma GCC unroll 4
      for (int row = 0; row < kBlockRows; ++row) odd.add_row_to(row, parts[row]);
    } else {
#pragma GCC unroll 4
      for (std::ptrdiff_t term = 0; term < kTileSide / Stride; ++term) {
        const std::ptrdiff_t inner = first + (term * Stride);
        const Vector* factors = reinterpret_cast<const Vector*>(right + (inner * kTileSide));
#pragma GCC unroll 4
        for (std::ptrdiff_t row = 0; row < kBlockRows; ++row) {
          const float scale = left[(row * kTileSide) + inner];
          parts[row][0] += scale * factors[0];
          parts[row][1] += scale * factors[1];
        }
      }
    }
  }

  [[gnu::always_inline]] void add_row_to(int row, void* sums) const {
    static_cast<Vector*>(sums)[0] += parts[row][0];
    static_cast<Vector*>(sums)[1] += parts[row][1];
  }
};

template <int Lanes>
[[gnu::always_inline]] inline void add_product_in_blocks(Tile& sum, const Tile& left,
                                                         const Tile& right) {
  for (int top = 0; top < kTileSide; top += kBlockRows) {
    for (int col = 0; col < kTileSide; col += 2 * Lanes) {
      Block<Lanes> block;
      block.template sum_terms<1>(left.row(top), right.data() + col, 0);
#pragma GCC unroll 4
      for (int row = 0; row < kBlockRows; ++row) block.add_row_to(row, sum.row(top + row) + col);
    }
  }
}

using ProductKernel = void (*)(Tile&, const Tile&, const Tile&);

void add_product_128(Tile& sum, const Tile& left, const Tile& right) {
  add_product_in_blocks<4>(sum, left, right);
}

#ifdef __x86_64__
[[gnu::target("avx2,fma")]] void add_product_256(Tile& sum, const Tile& left, const Tile& right) {
  add_product_in_blocks<8>(sum, left, right);
}
[[gnu::target("avx512f")]] void add_product_512(Tile& sum, const Tile& left, const Tile& right) {
  add_product_in_blocks<16>(sum, left, right);
}
#endif

ProductKernel widest_kernel() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return add_product_512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return add_product_256;
#endif
  return add_product_128;
}

float masked(float value, std::uint32_t mask) {
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & mask);
}

/// 0 for an infinity, whose parts would otherwise differ by NaN.
float low_part_of_b(float value) {
  const float all = masked(value, kSourceB.all);
  const float high = masked(value, kSourceB.high);
  return all == high ? 0 : all - high;
}

TW_VECTORISED void take_bits(Tile& __restrict part, const Tile& whole, std::uint32_t mask) {
  for (std::size_t index = 0; index < part.size(); ++index)
    part[index] = masked(whole[index], mask);
}

TW_VECTORISED void take_low_part_of_b(Tile& __restrict part, const Tile& whole) {
  for (std::size_t index = 0; index < part.size(); ++index)
    part[index] = low_part_of_b(whole[index]);
}

TW_VECTORISED void multiply_terms(Tile& __restrict a, const Tile& b, FidelityTerms terms) {
  const std::uint32_t second_a_mask = terms.adds_high_a_low_b ? kSourceA.high : 0;
  for (std::size_t index = 0; index < a.size(); ++index) {
    const float first = masked(a[index], terms.a_mask) * masked(b[index], terms.b_mask);
    const float low = low_part_of_b(b[index]);
    a[index] = first + (low == 0 ? 0 : masked(a[index], second_a_mask) * low);
  }
}

}  // namespace

void add_product(Tile& sum, const Tile& left, const Tile& right) {
  static const ProductKernel kKernel = widest_kernel();
  kKernel(sum, left, right);
}

void add_product(Tile& sum, const Tile& left, const Tile& right, Fidelity fidelity) {
  const FidelityTerms terms = terms_of(fidelity);
  Tile a;
  Tile b;
  take_bits(a, right, terms.a_mask);
  take_bits(b, left, terms.b_mask);
  add_product(sum, b, a);
  if (!terms.adds_high_a_low_b) return;
  take_bits(a, right, kSourceA.high);
  take_low_part_of_b(b, left);
  add_product(sum, b, a);
}

void multiply(Tile& tile, const Tile& factor, Fidelity fidelity) {
  multiply_terms(tile, factor, terms_of(fidelity));
}

}  // namespace tw::executor
