#include "analysis/executor/tile_product.h"

#include <cmath>
#include <cstddef>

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

}  // namespace

void add_product(Tile& sum, const Tile& left, const Tile& right) {
  static const ProductKernel kKernel = widest_kernel();
  kKernel(sum, left, right);
}

void add_product_sparing_zeros(Tile& sum, const Tile& left, const Tile& right) {
  for (int row = 0; row < kTileSide; ++row) {
    for (int k = 0; k < kTileSide; ++k) {
      for (int col = 0; col < kTileSide; ++col) {
        const float a = left.row(row)[k];
        const float b = right.row(k)[col];
        const bool spared = (a == 0 && std::isinf(b)) || (b == 0 && std::isinf(a));
        sum.row(row)[col] += spared ? 0 : a * b;
      }
    }
  }
}

}  // namespace tw::executor
