// A sparse matmul. It follows the index that ir/ops/sparse_index.cpp writes: records of 16-bit
// fields, each for one slice of the result and one strip of the activation.
#include "products.h"

namespace {

constexpr Word kTiles = 0;
constexpr Word kActivation = 1;
constexpr Word kIndex = 2;
constexpr Word kEndsSlice = 1U << 14U;
constexpr Word kEndsTile = 1U << 15U;
constexpr Word kTileFields = 2048;

using Field = const volatile std::uint16_t*;

/// The rows of ublocks that have a partial sum.
Word begun[kMaxSparseRows / 32];
bool has_begun(Word row) { return (begun[row / 32] >> (row % 32)) & 1; }

Word strip = 0;
Word strip_tiles() { return op().cols * op().depth * op().ublock_cols; }

void go_to(Word wanted) {
  for (; strip < wanted; ++strip) {
    await(kActivation, strip_tiles());
    pass(kActivation, strip_tiles());
  }
}

/// The products of one row of ublocks with the strip at hand.
Field add_row(Field field) {
  const Word header = *field++;
  const Word row = header & ((1U << op().ublock_bits) - 1);
  const Word stated = header >> op().ublock_bits;
  const Word products = stated ? stated : 1U << (16 - op().ublock_bits);
  const Word place_bits = 16 - op().pointer_bits;
  const Word cols = op().ublock_cols;
  for (Word col = 0; col < op().cols; ++col) {
    const Word ublock = (row * op().cols) + col;
    tile_regs_acquire();
    if (has_begun(row)) reload(ublock);
    start_products(cols, 1, 1);
    for (Word index = 0; index < products; ++index) {
      const Word product = field[index];
      const Word place = product & ((1U << place_bits) - 1);
      const Word k = place & ((1U << op().depth_bits) - 1);
      matmul_block(kTiles, kActivation, product >> place_bits,
                   tile_of(kActivation, ((col * op().depth) + k) * cols),
                   (place >> op().depth_bits) * cols, op().transposed, cols, 1, 1);
    }
    pack_tiles(kPartials, ublock * ublock_tiles(), ublock_tiles());
  }
  begun[row / 32] |= 1U << (row % 32);
  return field + products;
}

void clear_other_rows() {
  for (Word ublock = 0; ublock < op().rows * op().cols; ++ublock) {
    if (has_begun(ublock / op().cols)) continue;
    tile_regs_acquire();
    for (Word tile = 0; tile < ublock_tiles(); ++tile) MATH(functions::clear(tile));
    pack_tiles(kPartials, ublock * ublock_tiles(), ublock_tiles());
  }
  settle_partials();
}

}  // namespace

void kernel_main() {
  compute_kernel_hw_startup<SrcOrder::Reverse>(kTiles, kActivation, kOutput);
  start_functions();
  await(kTiles, 0);
  await(kIndex, 0);
  const auto index = reinterpret_cast<Field>(get_tile_address(kIndex, 0));
  for (Word input = 0; input < op().inputs; ++input) {
    Field tile = index;
    Field field = index;
    strip = 0;
    for (Word slice = 1; slice <= op().slices; ++slice) {
      for (Word word = 0; word * 32 < op().rows; ++word) begun[word] = 0;
      for (Word flags = 0; !(flags & kEndsSlice);) {
        flags = field[1];
        go_to(field[0] | ((flags & (kEndsSlice - 1)) << 16));
        const Word rows = field[2];
        field += 3;
        if (rows > 0) await(kActivation, strip_tiles());
        for (Word row = 0; row < rows; ++row) field = add_row(field);
        if (!(flags & kEndsSlice)) settle_partials();
        if (flags & kEndsTile) field = tile += kTileFields;
      }
      clear_other_rows();
      last_pass(3);
      if (slice == op().slices) go_to(op().strips);
      end_slice(slice == op().slices);
    }
  }
}
