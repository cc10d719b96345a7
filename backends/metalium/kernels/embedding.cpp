// Makes tiles of the plain rows that the reader has looked up.
#include <api/compute/tilize.h>

#include "operands.h"

void kernel_main() {
  const Word tiles = ublock_tiles();
  compute_kernel_hw_startup(0, kOutput);
  tilize_init(0, tiles, kOutput);
  for (Word left = op().inputs * op().rows * op().cols; left > 0; --left) {
    cb_wait_front(0, tiles);
    cb_reserve_back(kOutput, tiles);
    tilize_block(0, tiles, kOutput);
    cb_push_back(kOutput, tiles);
    cb_pop_front(0, tiles);
  }
  tilize_uninit(0, kOutput);
}
