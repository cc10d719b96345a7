#pragma once

#include <cstdint>
#include <vector>

#include "arch/target.h"
#include "netlist/epoch.h"
#include "netlist/routing/route_cache.h"
#include "support/error.h"

namespace tw {

/// The tiles that one core's kernel takes from an operand at a time.
[[nodiscard]] std::int64_t input_granule(const EpochOp& op, int operand);
/// The tiles of each core's buffer for an operand, as the backend sizes it.
[[nodiscard]] std::int64_t input_buffer_tiles(const EpochOp& op, int operand);

/// One core's L1, by what it holds.
struct L1Use {
  Bytes inputs;
  Bytes output;
  Bytes intermediates;
  Bytes resident;  ///< Prologued operands.
  Bytes pipes;     ///< DRAM read buffers, gather and relay buffers, tile headers.
  Bytes overlay;   ///< What the stream program takes beyond its default allowance.

  [[nodiscard]] Bytes total() const {
    return inputs + output + intermediates + resident + pipes + overlay;
  }
};

/// The part of an op's L1 that needs no tile map, so is cheap. Never more than its real use.
[[nodiscard]] L1Use kernel_l1(const EpochOp& op, const Target& target);

/// What an op needs of its busiest core, for each kind of resource.
struct OpResources {
  L1Use l1;
  Bytes overlay_blob;  ///< The whole stream program.
  int phases = 0;
  int fork_streams = 0;
  int multicast_streams = 0;
  int extra_streams = 0;
  int dram_read_streams = 0;
  int dram_write_streams = 0;
  int dram_buffers = 0;
};

/// The routing rules that one operand's edge breaks, judged from its two ends alone.
[[nodiscard]] Problems edge_problems(const EpochOp& consumer, int operand, const Target& target);

/// For each op of `epoch`, whose edges must be free of `edge_problems`. Locations and addresses are
/// not read. `l1.overlay` is what the op needs, or what its `overlay_size` asks for if that is
/// more.
[[nodiscard]] std::vector<OpResources> measure_resources(const Epoch& epoch, const Target& target,
                                                         RouteCache& cache);

/// The `overlay_size` that an op with these needs must state; 0 when the default will do.
[[nodiscard]] Bytes overlay_size_for(const OpResources& resources, const Target& target);

/// The per-core limits that `resources` exceeds, given the op's `overlay_size`.
[[nodiscard]] Problems resource_problems(const EpochOp& op, const OpResources& resources,
                                         const Target& target);

}  // namespace tw
