#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "netlist/epochs.h"

namespace tw::sim {

/// One step of a kernel. Positions count a core's tiles from the start of the input.
struct Action {
  enum class Kind : std::uint8_t {
    wait,     ///< Until the operand has arrived up to `position`.
    pop,      ///< Frees the operand up to `position`.
    work,     ///< For `cycles`.
    reserve,  ///< Until the output buffer has room up to `position`.
    push,     ///< Hands on the output up to `position`.
  };
  Kind kind = Kind::work;
  std::int16_t operand = 0;
  int position = 0;
  double cycles = 0;
};

/// What a core does for each input.
using KernelScript = std::vector<Action>;

/// How one operand reaches a core.
struct OperandFeed {
  std::int64_t tiles = 0;  ///< For each input; 0 for an operand that stays in L1.
  std::int64_t granule = 1;
  std::int64_t capacity = 1;
  bool broadcast = false;  ///< A kernel broadcast: one granule is held, and used many times.
};

struct KernelContext {
  const EpochOp* op = nullptr;
  std::span<const OperandFeed> feeds;
  bool has_output = true;
  bool whole_mblocks = false;  ///< Readers see nothing of an mblock until it is complete.
  double cycles = 0;
  double finishing_cycles = 0;  ///< The part of `cycles` that a matmul's bias and GELU take.
  /// For each output slice of a sparse matmul, the last strip that it reads. Empty when unknown.
  std::span<const int> last_strips;
};

/// The order of waits and pops is that of the Buda backend's kernels.
[[nodiscard]] KernelScript kernel_script(const KernelContext& context);

}  // namespace tw::sim
