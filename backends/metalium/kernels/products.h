#pragma once

// What dense, depthwise and sparse matmuls share.
#include <api/compute/matmul.h>

#include "operands.h"

inline void start_products(Word cols, Word rows, Word depth) {
  reconfig_data_format<SrcOrder::Reverse>(0, 1);
  matmul_block_init(0, 1, op().transposed, cols, rows, depth);
}

inline void reload(Word ublock) {
  start_copying(kPartials);
  copy_tiles(kPartials, ublock * ublock_tiles(), ublock_tiles());
}

/// Sends the partial sums on, with the bias if there is one.
inline void last_pass(Word bias) {
  const Word tiles = ublock_tiles();
  for (Word ublock = 0; ublock < op().rows * op().cols; ++ublock) {
    if (op().bias) await(bias, tiles);
    tile_regs_acquire();
    if (op().bias) {
      reconfig_data_format(kPartials, bias);
      add_bcast_rows_init(kPartials, bias);
      for (Word tile = 0; tile < tiles; ++tile) {
        add_tiles_bcast_rows(kPartials, bias, (ublock * tiles) + tile, tile_of(bias, tile), tile);
      }
      pass(bias, tiles);
    } else {
      reload(ublock);
    }
    apply(steps(), op().steps, tiles);
    send(tiles);
  }
}
