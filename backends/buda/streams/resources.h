#pragma once

#include <cstdint>
#include <vector>

#include "arch/target.h"
#include "cost/kernel_buffers.h"
#include "cost/traffic/edge_rules.h"
#include "cost/traffic/route_cache.h"
#include "netlist/epochs.h"
#include "support/error.h"

namespace tw {

/// What an op needs of its busiest core, for each kind of resource.
struct OpResources {
  L1Use l1;
  Bytes overlay_blob;  ///< The whole stream program. An upper bound, tight near the limit.
  int phases = 0;
  int fork_streams = 0;  ///< Entries in the table of forks: one less if all get the tiles in order.
  int multicast_streams = 0;
  int extra_streams = 0;
  int dram_read_streams = 0;
  int dram_write_streams = 0;
  int dram_buffers = 0;
  bool unread_buffer = false;    ///< An unpad drops all of a buffer: its own, or an input queue's.
  int dram_readers = 0;          ///< Of the most widely read buffer among those that it reads.
  int tile_sizes = 0;            ///< On its whole chip.
  std::int64_t phase_tiles = 0;  ///< The most tiles that a stream cannot split between phases.
};

/// For each op of `epoch`. Edges with `edge_problems` are left out. Locations and addresses are
/// not read. `l1.overlay` is what the op needs, or what its `overlay_size` asks for if that is
/// more. With `may_turn`, each figure is the larger of those with and without `grid_transpose`,
/// which moves multicasts and prologues among an op's cores.
[[nodiscard]] std::vector<OpResources> measure_resources(const Epoch& epoch, const Target& target,
                                                         RouteCache& cache, bool may_turn = false);

/// The L1 that an `overlay_size` takes. The backend rounds it down to whole pages.
[[nodiscard]] Bytes extra_overlay(Bytes overlay_size, const Target& target);

/// The `overlay_size` that an op with these needs must state; 0 when the default will do.
[[nodiscard]] Bytes overlay_size_for(const OpResources& resources, const Target& target);

/// The per-core limits other than L1's that `resources` exceeds, if `op` states this
/// `overlay_size`.
[[nodiscard]] Problems resource_problems(const Op& op, Bytes overlay_size,
                                         const OpResources& resources, const Target& target);

}  // namespace tw
