#pragma once

#include <optional>

#include "cost/kernel_buffers.h"
#include "cost/traffic/edge.h"
#include "cost/traffic/route_cache.h"

namespace tw {

/// What a runtime fixes for every chip.
struct RuntimeLimits {
  int fused_steps = 0;        ///< The most that the search puts in one fused op.
  bool fused_sweeps = false;  ///< Whether those may sum or reduce along rows.
  int lookup_indices = 0;     ///< The most that one core of an embedding may get from the host.
  int fifo_entries = 0;
  int ram_entries = 0;
  // Roughly what it adds to a core's L1, for forecasts.
  Bytes dram_reader_l1;
  Bytes tile_size_l1;  ///< For each size of tile in the epoch but the first.
};

/// What an op needs of its busiest core.
struct CoreUse {
  L1Use l1;
  int fork_streams = 0;
  Bytes program_size;  ///< The `overlay_size` under which it was judged; 0 for the default.
  Problems problems;   ///< The limits that it exceeds, other than L1's.
};

/// What may still change about an epoch that is measured.
struct Leeway {
  bool turns = false;            ///< The placer may transpose any op's grid.
  bool larger_programs = false;  ///< Each op may get the `overlay_size` that it needs.
};

/// All that the rules, the search and the placer know of the software that runs a mapping.
class Runtime {
 public:
  Runtime() = default;
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  virtual ~Runtime() = default;

  [[nodiscard]] virtual RuntimeLimits limits() const = 0;

  /// Its rules on one op whose values are defined. It may not read the op's neighbours.
  virtual void check_op(const EpochOp& op, Findings& findings) const = 0;
  /// Whether the kernel of `op` reads the right tiles of a kernel broadcast of this period.
  [[nodiscard]] virtual bool can_hold(const Compute& op, int operand, const Blocking& blocking,
                                      int period) const = 0;
  /// Its rules on an edge whose tiles can be followed, and are not flat rows.
  [[nodiscard]] virtual std::optional<EdgeFault> read_fault(const EpochOp& op, int operand,
                                                            RouteCache& cache) const = 0;

  /// What an op needs of L1 whatever its neighbours are. It is cheap, and never more than the real
  /// use.
  [[nodiscard]] virtual L1Use least_l1(const EpochOp& op) const = 0;
  /// For each op. It leaves out edges that break a rule, and reads no location or address.
  [[nodiscard]] virtual std::vector<CoreUse> measure(const Epoch& epoch, const Target& target,
                                                     RouteCache& cache, Leeway leeway) const = 0;
  /// Its rules on where ops lie.
  [[nodiscard]] virtual Problems placement_problems(const Epoch& epoch,
                                                    const Target& target) const = 0;
  /// `target`, less the DRAM that the runtime keeps once it allows programs of this size.
  [[nodiscard]] virtual Target with_programs_of(Bytes size, const Target& target) const = 0;
};

/// A board, and what runs on it.
struct Platform : Target {
  const Runtime* runtime = nullptr;
  RuntimeKind runtime_kind = RuntimeKind::buda;
};

}  // namespace tw
