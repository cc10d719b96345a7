// Copies, functions, binary ops and fused ops: a list of steps, for each ublock in turn.
#define TW_ALL_FUNCTIONS 1
#include <api/compute/transpose.h>

#include "operands.h"

namespace {

Word tile_for(const StepInput& input, Word tile, Word cols) {
  return tile_of(input.buffer, input.narrow ? tile / cols : tile);
}

template <EltwiseBinaryType Type, BroadcastType Spread>
void combine_spread(const Step& step, Word tiles, Word cols) {
  if constexpr (Type == EltwiseBinaryType::ELWADD) {
    Spread == BroadcastType::ROW ? add_bcast_rows_init(step.a.buffer, step.b.buffer)
                                 : add_bcast_cols_init(step.a.buffer, step.b.buffer);
  } else if constexpr (Type == EltwiseBinaryType::ELWSUB) {
    Spread == BroadcastType::ROW ? sub_bcast_rows_init(step.a.buffer, step.b.buffer)
                                 : sub_bcast_cols_init(step.a.buffer, step.b.buffer);
  } else {
    Spread == BroadcastType::ROW ? mul_bcast_rows_init(step.a.buffer, step.b.buffer)
                                 : mul_bcast_cols_init(step.a.buffer, step.b.buffer);
  }
  for (Word tile = 0; tile < tiles; ++tile) {
    const Word a = tile_for(step.a, tile, cols);
    const Word b = tile_for(step.b, tile, cols);
    if constexpr (Type == EltwiseBinaryType::ELWADD)
      add_tiles_bcast<Spread>(step.a.buffer, step.b.buffer, a, b, tile);
    if constexpr (Type == EltwiseBinaryType::ELWSUB)
      sub_tiles_bcast<Spread>(step.a.buffer, step.b.buffer, a, b, tile);
    if constexpr (Type == EltwiseBinaryType::ELWMUL)
      mul_tiles_bcast<Spread>(step.a.buffer, step.b.buffer, a, b, tile);
  }
}

template <EltwiseBinaryType Type>
void combine(const Step& step, Word tiles, Word cols) {
  if (step.part == kRow) return combine_spread<Type, BroadcastType::ROW>(step, tiles, cols);
  if (step.part == kColumn) return combine_spread<Type, BroadcastType::COL>(step, tiles, cols);
  if constexpr (Type == EltwiseBinaryType::ELWADD) add_init(step.a.buffer, step.b.buffer);
  if constexpr (Type == EltwiseBinaryType::ELWSUB) sub_init(step.a.buffer, step.b.buffer);
  if constexpr (Type == EltwiseBinaryType::ELWMUL) mul_init(step.a.buffer, step.b.buffer);
  for (Word tile = 0; tile < tiles; ++tile) {
    const Word a = tile_for(step.a, tile, cols);
    const Word b = tile_for(step.b, tile, cols);
    if constexpr (Type == EltwiseBinaryType::ELWADD)
      add_tiles(step.a.buffer, step.b.buffer, a, b, tile);
    if constexpr (Type == EltwiseBinaryType::ELWSUB)
      sub_tiles(step.a.buffer, step.b.buffer, a, b, tile);
    if constexpr (Type == EltwiseBinaryType::ELWMUL)
      mul_tiles(step.a.buffer, step.b.buffer, a, b, tile);
  }
}

void copy_one(const StepInput& input, Word tile, Word cols, Word to) {
  copy_tiles(input.buffer, input.narrow ? tile / cols : tile, 1, to);
}

void fill_dest(const Step& step, Word first, Word tiles, Word cols) {
  if (step.operation == kMaximum) {
    start_copying(step.a.buffer);
    copy_one(step.a, first, cols, 0);
    start_copying(step.b.buffer);
    copy_one(step.b, first, cols, 1);
    keep_larger();
  } else if (step.operation == kCopy) {
    start_copying(step.a.buffer);
    for (Word tile = 0; tile < tiles; ++tile) copy_one(step.a, tile, cols, tile);
  } else if (step.operation == kTranspose) {
    reconfig_data_format_srca(step.a.buffer);
    transpose_init(step.a.buffer);
    for (Word tile = 0; tile < tiles; ++tile)
      transpose_tile(step.a.buffer, tile_for(step.a, tile, cols), tile);
  } else {
    reconfig_data_format(step.a.buffer, step.b.buffer);
    if (step.operation == kAdd) combine<EltwiseBinaryType::ELWADD>(step, tiles, cols);
    if (step.operation == kSubtract) combine<EltwiseBinaryType::ELWSUB>(step, tiles, cols);
    if (step.operation == kMultiply) combine<EltwiseBinaryType::ELWMUL>(step, tiles, cols);
  }
}

Word tiles_in(const StepInput& input) { return input.narrow ? op().ublock_rows : ublock_tiles(); }

void run(const Step& step) {
  const Word cols = step.narrow ? 1 : op().ublock_cols;
  const Word tiles = op().ublock_rows * cols;
  await(step.a.buffer, tiles_in(step.a));
  await(step.b.buffer, tiles_in(step.b));
  cb_reserve_back(step.result, tiles);
  // A maximum needs two tiles of dest for each result.
  const Word batch = step.operation == kMaximum ? 1 : tiles;
  for (Word first = 0; first < tiles; first += batch) {
    tile_regs_acquire();
    fill_dest(step, first, batch, cols);
    apply(&step + 1, step.functions, batch);
    pack_tiles(step.result, first, batch);
  }
  cb_push_back(step.result, tiles);
}

void free_input(const StepInput& input, bool ends_row) {
  if (input.freeing == kFreeNow || (input.freeing == kFreeAfterRow && ends_row))
    pass(input.buffer, tiles_in(input));
}

}  // namespace

void kernel_main() {
  compute_kernel_hw_startup(0, 0, kOutput);
  start_functions();
  for_each_slice([] {
    for (Word ublock = 0; ublock < op().rows * op().cols; ++ublock) {
      const Word col = ublock % op().cols;
      for (const Step* step = steps(); step != steps() + op().steps; step += 1 + step->functions) {
        if (step->narrow && col > 0) continue;
        run(*step);
        free_input(step->a, col + 1 == op().cols);
        free_input(step->b, col + 1 == op().cols);
      }
    }
  });
}
