#pragma once

#include <vector>

#include "arch/units.h"
#include "ir/schedule.h"

namespace tw {

/// One way to run one op, priced as far as it can be without its neighbours.
struct Candidate {
  OpConfig config;
  Blocking blocking;
  int cores = 1;
  Cycles kernel;
  Cycles pace;     ///< The slowest of the kernel and the operands' ways into a core.
  Bytes l1;        ///< Without the pipes and the larger buffers that its neighbours may call for.
  Bytes prologue;  ///< The resident constants.
  Bytes constant_reads;  ///< The other constants, for each input.

  Cycles gathering;  ///< Of resident constants, for each input.

  struct Read {
    Bytes total;        ///< What an op would send for each input.
    Bytes into_core;    ///< What one core would take in of that.
    Bytes from_queue;   ///< What a queue sends, which a kernel broadcast makes less.
    Cycles queue_time;  ///< What one core would take to read it from a queue.
    Blocking scan;
  };
  std::vector<Read> reads;  ///< For each operand of the Compute.

  /// Its tiles leave row by row, as a matmul reads them and whatever the width of a reader's
  /// ublock.
  [[nodiscard]] bool is_row_major() const {
    return blocking.ublock.rows == 1 || blocking.mblock.cols == 1;
  }
};

}  // namespace tw
