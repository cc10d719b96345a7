#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cost/noc_routes.h"

namespace tw {

enum class Placement : std::uint8_t {
  as_written,
  /// For an epoch that is not placed yet: no two transfers share a NoC link, and queue buffers are
  /// spread over the DRAM channels as evenly as whole buffers allow.
  ideal,
};

/// When a flow moves.
enum class Phase : std::uint8_t { prologue, each_input };

[[nodiscard]] inline bool moves_in(const Flow& flow, Phase phase) {
  return flow.once == (phase == Phase::prologue);
}

[[nodiscard]] inline bool uses_dram(const Flow& flow, Phase phase) {
  return moves_in(flow, phase) && flow.queue != nullptr && flow.queue->memory == Memory::dram;
}

/// The bytes on each resource of the router's fabric, as the flows are placed.
[[nodiscard]] std::vector<double> resource_loads(std::span<const Flow> flows, Phase phase,
                                                 const NocRouter& router);

/// The shared resource that takes longest.
struct Bottleneck {
  double cycles = 0;
  ResourceKind kind = ResourceKind::dram_channel;
  ResourceId resource = -1;  ///< Under an ideal placement, only for PCIe and Ethernet.
  int op_index = -1;         ///< Under an ideal placement, the op whose NoC ports it is.
};

[[nodiscard]] Bottleneck bottleneck(std::span<const Flow> flows, Phase phase, const Target& target,
                                    Placement placement);

/// The time to move all that moves only once. No op starts before it is over.
[[nodiscard]] Cycles prologue_cycles(std::span<const Flow> flows, const Target& target,
                                     Placement placement);

}  // namespace tw
