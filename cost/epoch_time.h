#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "arch/target.h"
#include "cost/traffic/route_cache.h"
#include "cost/transfer_time.h"
#include "ir/epoch.h"
#include "ir/ops/sparse_encoding.h"

namespace tw {

/// Windows wait for one another on a link well before it is full: from this share of the period on,
/// half of its further load is lost.
inline constexpr double kRoomyLoad = 0.7;

/// From this many inputs on, two placements of an epoch can be compared by their pace alone.
inline constexpr int kManyInputs = 16;

enum class LimiterKind : std::uint8_t { kernel, operand, noc_link, dram_channel, pcie, ethernet };

[[nodiscard]] std::string_view name_of(LimiterKind kind);

/// What sets an epoch's period.
struct Limiter {
  LimiterKind kind = LimiterKind::kernel;
  int op_index = -1;  ///< In Epoch::ops, for a kernel or an operand.
  std::string text;   ///< For people: `matmul_41`, `DRAM channel 3`.
};

struct OpEstimate {
  Cycles kernel;   ///< For each input.
  Cycles pace;     ///< The slowest of its kernel and its transfers.
  Cycles latency;  ///< From the first input's start to this op's first output.
};

struct EpochEstimate {
  std::string name;
  int input_count = 1;
  int cores = 0;
  Cycles switch_time;
  Cycles prologue;
  Cycles fill;
  Cycles period;
  /// Over all inputs: waits for room in buffers, and on crowded links. Only a placed epoch has any.
  Cycles stalls;
  /// What it would lose if the streams whose times are extrapolated were slower. It is no part of
  /// the total, but the search counts it.
  Cycles margin;
  Limiter limiter;
  std::vector<OpEstimate> ops;  ///< As Epoch::ops.

  [[nodiscard]] Cycles total() const {
    return switch_time + prologue + fill + stalls + period * input_count;
  }
};

/// The prologue and the period, which take a fifth of the time of a whole estimate. The fill, the
/// waits for room in buffers and the ops' latencies are left out.
[[nodiscard]] EpochEstimate estimate_pace(const Epoch& epoch, std::span<const Flow> flows,
                                          const Target& target, Placement placement,
                                          RouteCache& cache);

[[nodiscard]] EpochEstimate estimate_epoch(const Epoch& epoch, const Target& target,
                                           Placement placement, RouteCache& cache);

}  // namespace tw
