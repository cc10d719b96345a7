#pragma once

// What the compute kernels share: their arguments, their buffers, and the way out of dest.
#include <api/compute/bcast.h>
#include <api/compute/common.h>
#include <api/compute/eltwise_binary.h>
#include <api/compute/tile_move_copy.h>

#include "tables.h"
#ifdef TRISC_MATH
#include "functions.h"
#endif

using namespace tw::tables;

inline const Compute& op() { return *reinterpret_cast<const Compute*>(get_common_arg_addr(0)); }
inline const Intake* operands() { return reinterpret_cast<const Intake*>(&op() + 1); }
inline const Step* steps() { return reinterpret_cast<const Step*>(operands() + op().operands); }
inline Word ublock_tiles() { return op().ublock_rows * op().ublock_cols; }
inline Word mblock_tiles() { return op().rows * op().cols * ublock_tiles(); }

// An operand with a period stays in its buffer, and the kernel goes round it.
static std::uint16_t position[kMaxOperands];
static std::uint16_t period_start[kMaxOperands];

inline Word period_of(Word buffer) { return buffer < kMaxOperands ? operands()[buffer].period : 0; }

inline void await(Word buffer, Word tiles) {
  if (const Word period = period_of(buffer))
    tiles = operands()[buffer].held ? operands()[buffer].held : period;
  cb_wait_front(buffer, tiles);
}

inline Word tile_of(Word buffer, Word index) {
  const Word period = period_of(buffer);
  return period ? period_start[buffer] + ((position[buffer] + index) % period) : index;
}

inline void pass(Word buffer, Word tiles) {
  if (const Word period = period_of(buffer)) {
    position[buffer] = (position[buffer] + tiles) % period;
  } else {
    cb_pop_front(buffer, tiles);
  }
}

inline void end_slice(bool ends_input) {
  for (Word buffer = 0; buffer < op().operands; ++buffer) {
    const Intake& operand = operands()[buffer];
    if (!operand.period || !(operand.per_slice || ends_input)) continue;
    position[buffer] = 0;
    if (operand.held) {
      period_start[buffer] = ends_input ? 0 : period_start[buffer] + operand.period;
    } else {
      cb_wait_front(buffer, operand.period);
      cb_pop_front(buffer, operand.period);
    }
  }
}

template <class Slice>
void for_each_slice(const Slice& make) {
  for (Word input = 0; input < op().inputs; ++input) {
    for (Word slice = 1; slice <= op().slices; ++slice) {
      make();
      end_slice(slice == op().slices);
    }
  }
}

__attribute__((noinline)) void start_copying(Word buffer) {
  reconfig_data_format_srca(buffer);
  copy_init(buffer);
}

__attribute__((noinline)) void copy_tiles(Word buffer, Word first, Word tiles, Word to = 0) {
  for (Word tile = 0; tile < tiles; ++tile)
    copy_tile(buffer, tile_of(buffer, first + tile), to + tile);
}

inline void apply([[maybe_unused]] const Step* step, [[maybe_unused]] Word count,
                  [[maybe_unused]] Word tiles) {
#ifdef TRISC_MATH
  for (; count > 0; --count, ++step) {
    for (Word tile = 0; tile < tiles; ++tile)
      functions::apply(step->operation, step->parameter, step->part, tile);
  }
#endif
}

/// Of the first two tiles of dest, into the first.
inline void keep_larger() { MATH(functions::apply(kMaximum, 0, kWhole, 0)); }

static Word packing_to = kOutput;

/// Hands dest to the packer, which writes it at tile `at` of the room that `buffer` has reserved.
__attribute__((noinline)) void pack_tiles(Word buffer, Word at, Word tiles) {
  tile_regs_commit();
  if (packing_to != buffer) pack_reconfig_data_format(packing_to, buffer);
  packing_to = buffer;
  tile_regs_wait();
  for (Word tile = 0; tile < tiles; ++tile) pack_tile<true>(tile, buffer, at + tile);
  tile_regs_release();
}

inline void send(Word tiles) {
  cb_reserve_back(kOutput, tiles);
  pack_tiles(kOutput, 0, tiles);
  cb_push_back(kOutput, tiles);
}

/// One mblock of partial results, used as plain memory.
constexpr Word kPartials = kFirstTemporary;

/// Makes the unpacker wait for all that has been packed there. The buffer goes once round.
inline void settle_partials() {
  cb_reserve_back(kPartials, mblock_tiles());
  cb_push_back(kPartials, mblock_tiles());
  cb_wait_front(kPartials, mblock_tiles());
  cb_pop_front(kPartials, mblock_tiles());
}

inline void start_functions() { MATH(functions::start()); }
