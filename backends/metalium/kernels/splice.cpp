// Takes turns among the operands.
#include "operands.h"

namespace {

void skip(Word buffer, Word ublocks) {
  for (; ublocks > 0; --ublocks) {
    await(buffer, ublock_tiles());
    pass(buffer, ublock_tiles());
  }
}

}  // namespace

void kernel_main() {
  compute_kernel_hw_startup(0, kOutput);
  start_functions();
  const Word tiles = ublock_tiles();
  for (Word input = 0; input < op().inputs; ++input) {
    for (Word left = op().slices * op().rows * op().cols; left > 0;) {
      for (Word buffer = 0; buffer < op().operands; ++buffer) {
        const Intake& turn = operands()[buffer];
        skip(buffer, turn.skip_before);
        start_copying(buffer);
        for (Word ublock = 0; ublock < turn.length; ++ublock, --left) {
          await(buffer, tiles);
          tile_regs_acquire();
          copy_tiles(buffer, 0, tiles);
          pass(buffer, tiles);
          apply(steps(), op().steps, tiles);
          send(tiles);
        }
        skip(buffer, turn.skip_after);
      }
    }
    end_slice(true);
  }
}
