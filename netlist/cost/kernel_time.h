#pragma once

#include "arch/target.h"
#include "netlist/epoch.h"
#include "ir/ops/sparse_encoding.h"

namespace tw {

/// Times for one input stop here, at some minutes, so that an epoch's stays within 64 bits.
inline constexpr Cycles kLongestPeriod{std::int64_t{1} << 38};

/// One core's kernel time for one input. It reads only `op.op` and `op.fused`. A sparse matmul is
/// priced by `load`, its slowest core's; without one, by a rule stated in docs/cost-model.md.
[[nodiscard]] Cycles kernel_cycles(const EpochOp& op, const Target& target,
                                   const SparseLoad* load = nullptr);

}  // namespace tw
