// The largest value along rows, columns or slices.

#include <api/compute/reduce.h>

#include "operands.h"

namespace {

constexpr Word kOnes = 1;

template <ReduceDim Dim>
void reduce_within_slices() {
  constexpr bool kAlongRows = Dim == ReduceDim::REDUCE_ROW;
  const Word results = ublock_tiles();
  const Word tiles = results * op().depth;
  cb_wait_front(kOnes, 1);
  reduce_init<PoolType::MAX, Dim>(0, kOnes, kOutput);
  for_each_slice([&] {
    for (Word ublock = 0; ublock < op().rows * op().cols; ++ublock) {
      tile_regs_acquire();
      for (Word step = 0; step < op().sum_steps; ++step) {
        await(0, tiles);
        for (Word tile = 0; tile < tiles; ++tile) {
          reduce_tile<PoolType::MAX, Dim>(0, kOnes, tile_of(0, tile), 0,
                                          kAlongRows ? tile / op().depth : tile % results);
        }
        pass(0, tiles);
      }
      apply(steps(), op().steps, results);
      send(results);
    }
  });
  reduce_uninit(0);
}

void fold_slice(bool first, bool last) {
  const Word tiles = ublock_tiles();
  for (Word ublock = 0; ublock < op().rows * op().cols; ++ublock) {
    await(0, tiles);
    if (last) cb_reserve_back(kOutput, tiles);
    for (Word tile = 0; tile < tiles; ++tile) {
      tile_regs_acquire();
      start_copying(0);
      copy_tiles(0, tile, 1);
      if (!first) {
        start_copying(kPartials);
        copy_tiles(kPartials, (ublock * tiles) + tile, 1, 1);
        keep_larger();
      }
      if (last) apply(steps(), op().steps, 1);
      pack_tiles(last ? kOutput : kPartials, last ? tile : (ublock * tiles) + tile, 1);
    }
    pass(0, tiles);
    if (last) cb_push_back(kOutput, tiles);
  }
  if (!last) settle_partials();
}

}  // namespace

void kernel_main() {
  compute_kernel_hw_startup(0, kOnes, kOutput);
  start_functions();
  if (op().reduced == kColumn) return reduce_within_slices<ReduceDim::REDUCE_ROW>();
  if (op().reduced == kRow) return reduce_within_slices<ReduceDim::REDUCE_COL>();
  for_each_slice([] {
    for (Word step = 1; step <= op().sum_steps; ++step)
      fold_slice(step == 1, step == op().sum_steps);
  });
}
