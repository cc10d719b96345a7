#include "backends/buda/streams/core_load.h"

#include <algorithm>
#include <limits>

#include "backends/buda/limits.h"
#include "support/arithmetic.h"

namespace tw {
namespace {

Bytes overlay_bytes(const CoreLoad& core, const Target& target) {
  // pipegen2 unrolls by its own guess of these sizes.
  constexpr std::int64_t kGuessedPhase = 64;
  constexpr std::int64_t kGuessedTables = 0x3000;
  const std::int64_t room = target.core.overlay_bytes.count - kGuessedTables;
  const std::int64_t times = room / (kGuessedPhase * std::max<std::int64_t>(core.phases, 1));
  const std::int64_t forced = core.least_phase_bytes - core.phase_bytes;
  const std::int64_t unrolled =
      std::min(core.phase_bytes * times, room * overlay::kWholePhase / kGuessedPhase);
  return {core.fixed_bytes +
          std::min(core.most_phase_bytes, forced + std::max(core.phase_bytes, unrolled))};
}

/// A gather that gets no gather stream makes do with one smaller relay.
Bytes saved_on_relays(const CoreLoad& core, int gather_streams) {
  const Gathers& gathers = core.gathers;
  const int plain = gathers.of_two + gathers.of_more + gathers.multicasts - gather_streams;
  const int kept = buda::kRelayTiles / (gathers.of_two > 0 ? 2 : buda::kRelaysInGather);
  return core.smallest_gathered_tile * std::max(plain, 0) * (buda::kRelayTiles - kept);
}

template <class Value>
void raise(Value& most, Value value) {
  most = std::max(most, value);
}

}  // namespace

std::int64_t most_phases(std::int64_t tiles) { return ceil_div(tiles, buda::kPhaseTiles / 2); }

int Gathers::relay_streams(int gather_streams) const {
  const int free = std::max(gather_streams - multicasts, 0);
  const int wide = std::min(of_more, free);
  const int narrow = std::min(of_two, free - wide);
  return of_two + of_more + (wide * (buda::kRelaysInGather - 1)) + narrow;
}

void CoreLoad::add_stream(std::int64_t count, std::int64_t bytes, Unrolling unrolling) {
  fixed_bytes += overlay::kStream + overlay::kStreamEnds;
  phases += count;
  phase_bytes += bytes;
  least_phase_bytes += bytes * unrolling.least;
  most_phase_bytes += bytes * std::max(unrolling.least, unrolling.most);
}

void CoreLoad::add_plain_stream(std::int64_t tiles, Unrolling unrolling, std::int64_t visits) {
  add_stream(visits * ceil_div(tiles, buda::kPhaseTiles),
             visits * most_phases(tiles) * overlay::kWholePhase, unrolling);
}

void CoreLoad::add_dram_stream(std::int64_t buffers, std::int64_t addresses) {
  fixed_bytes +=
      overlay::kDramStream + (buffers * overlay::kDramBuffer) + (addresses * overlay::kDramAddress);
}

void CoreLoad::needs_phase_of(std::int64_t tiles) { raise(phase_tiles, tiles); }

void include_core(const CoreLoad& core, const Target& target, OpResources& resources) {
  const int gather_streams = target.core.multicast_streams;
  L1Use l1 = core.l1;
  l1.pipes += buda::kDramBufferState * std::max(core.dram_buffers - buda::kFreeDramBuffers, 0);
  l1.pipes -= saved_on_relays(core, gather_streams);
  if (l1.total() > resources.l1.total()) resources.l1 = l1;

  const int forks = std::max(core.forks - 1, 0);
  raise(
      resources.extra_streams,
      forks + std::max(core.extra_streams + core.gathers.relay_streams(gather_streams),
                       core.planned_streams + core.planned_gathers.relay_streams(gather_streams)));
  raise(resources.multicast_streams,
        std::max(core.multicasts,
                 core.planned_multicasts - std::max(buda::kPlannedMulticasts - gather_streams, 0)));
  resources.unread_buffer |= core.unread;
  raise(resources.fork_streams, core.fork_table);
  raise(resources.overlay_blob, overlay_bytes(core, target));
  raise(resources.phases,
        static_cast<int>(std::min<std::int64_t>(core.phases, std::numeric_limits<int>::max())));
  raise(resources.dram_read_streams, core.dram_reads);
  raise(resources.dram_write_streams, core.dram_writes);
  raise(resources.dram_buffers, core.dram_buffers);
  raise(resources.dram_readers, core.dram_readers);
  raise(resources.phase_tiles, core.phase_tiles);
}

}  // namespace tw
