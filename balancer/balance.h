#pragma once

#include <cstdint>
#include <vector>

#include "arch/target.h"
#include "balancer/alternatives.h"
#include "balancer/bounds.h"
#include "balancer/overrides.h"
#include "balancer/rehearsal.h"
#include "balancer/tuning.h"
#include "cost/runtime.h"
#include "ir/schedule.h"
#include "support/monitor.h"

namespace tw {

enum class Policy : std::uint8_t { optimal, ribbon };

struct BalanceOptions {
  Policy policy = Policy::optimal;
  int microbatch = 64;
  Overrides overrides;
  /// Without them, ops are neither fused nor hoisted. It is for measuring what the rewrites gain.
  bool rewrites = true;
  int threads = 0;
  /// Leaves a cut for each chip that is narrow enough for Ethernet; see with_relays.
  bool relays = false;
  Tuning tuning;
  Rehearsal rehearsal;  ///< If there is one, a polished epoch costs at least what it says.
};

struct Balanced {
  Dataflow dataflow;  ///< As rewritten; the schedules and pins refer to its nodes.
  Pins pins;
  /// The best first. Any other is so close that placing may reverse their order.
  std::vector<Schedule> schedules;
  Bounds bounds;
  Alternatives alternatives;
};

/// Rewrites `dataflow`, cuts it into epochs and configures every op. Throws Refusal.
[[nodiscard]] Balanced balance(Dataflow dataflow, const Platform& target,
                               const BalanceOptions& options, const Monitor& monitor = {});

}  // namespace tw
