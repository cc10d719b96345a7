// Dense and depthwise matmuls. Each step along the inner dimension holds a strip of one factor
// while the other goes by.
#include "products.h"

namespace {

/// Adds to dest the product of the ublocks that begin at these tiles.
void multiply(Word left, Word right) {
  const Word rows = op().ublock_rows;
  const Word cols = op().ublock_cols;
  const Word depth = op().depth;
  const bool in_blocks =
      !op().depthwise && period_of(0) % (rows * depth) == 0 && period_of(1) % (depth * cols) == 0;
  if (in_blocks) {
    start_products(cols, rows, depth);
    left = tile_of(0, left);
    right = tile_of(1, right);
    for (Word k = 0; k < depth; ++k)
      matmul_block(0, 1, left + k, right + (k * cols), 0, op().transposed, cols, rows, depth);
    return;
  }
  start_products(1, 1, 1);
  for (Word tile = 0; tile < rows * cols; ++tile) {
    for (Word k = 0; k < depth; ++k) {
      const Word a = op().depthwise ? tile : (tile / cols * depth) + k;
      matmul_block(0, 1, tile_of(0, left + a), tile_of(1, right + (k * cols) + (tile % cols)), tile,
                   op().transposed, 1, 1, 1);
    }
  }
}

void step(bool first, bool finishes) {
  const Word tiles = ublock_tiles();
  const bool by_columns = op().by_columns;
  const Word left_tiles = op().depthwise ? tiles : op().ublock_rows * op().depth;
  const Word right_tiles = op().depth * op().ublock_cols;
  const Word lines = by_columns ? op().cols : op().rows;
  const Word along = by_columns ? op().rows : op().cols;
  // A depthwise matmul has a new ublock of operand 0 for every ublock that it makes.
  const Word passing = by_columns && !op().depthwise ? 1 : 0;
  const Word passing_tiles = passing ? right_tiles : left_tiles;
  const Word each_line = op().depthwise ? along : 1;
  const Word granule = op().by_ublock ? 1 : (op().depthwise ? along : lines);
  const Word held_tiles = passing ? op().rows * left_tiles : op().cols * right_tiles;

  await(1 - passing, held_tiles);
  if (finishes && by_columns) cb_reserve_back(kOutput, mblock_tiles());
  for (Word line = 0; line < lines; ++line) {
    for (Word place = 0; place < along; ++place) {
      const Word row = by_columns ? place : line;
      const Word col = by_columns ? line : place;
      const Word ublock = (row * op().cols) + col;
      const Word passed = (line * each_line) + (place % each_line);
      const Word at = passed % granule * passing_tiles;
      await(passing, granule * passing_tiles);
      tile_regs_acquire();
      if (!first) reload(ublock);
      multiply(passing ? row * left_tiles : at, passing ? at : col * right_tiles);
      if ((op().depthwise || place + 1 == along) && (passed + 1) % granule == 0)
        pass(passing, granule * passing_tiles);
      if (finishes) apply(steps(), op().steps, tiles);
      if (finishes && !by_columns) {
        send(tiles);
      } else {
        pack_tiles(finishes ? kOutput : kPartials, ublock * tiles, tiles);
      }
    }
  }
  pass(1 - passing, held_tiles);
  if (finishes && by_columns) cb_push_back(kOutput, mblock_tiles());
  if (!finishes) settle_partials();
}

}  // namespace

void kernel_main() {
  compute_kernel_hw_startup<SrcOrder::Reverse>(0, 1, kOutput);
  start_functions();
  for_each_slice([] {
    for (Word index = 1; index <= op().sum_steps; ++index)
      step(index == 1, index == op().sum_steps && !op().bias);
    if (op().bias) last_pass(2);
  });
}
