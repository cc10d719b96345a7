#include <fmt/core.h>

#include <utility>

#include "backends/buda/limits.h"
#include "backends/buda/streams/resources.h"

namespace tw {

Problems resource_problems(const Op& op, Bytes overlay_size, const OpResources& resources,
                           const Target& target) {
  Problems problems;
  const CoreSpec& core = target.core;
  const auto report = [&](const char* rule, std::string message, std::string remedy = {}) {
    problems.push_back({.rule = rule,
                        .subject = op.name,
                        .message = std::move(message),
                        .remedy = std::move(remedy),
                        .line = op.line.number});
  };
  const auto limit = [&](const char* rule, std::int64_t needed, std::int64_t most,
                         const char* what) {
    if (needed > most)
      report(rule, fmt::format("it needs {} {}; the limit is {}", needed, what, most));
  };

  const bool fits_l1 = resources.l1.total() <= core.l1_usable;

  const Bytes room = core.overlay_bytes + extra_overlay(overlay_size, target);
  if (resources.overlay_blob > room) {
    report("overlay-overflow",
           fmt::format("a core's stream program of {} phases takes {} bytes; it has {}",
                       resources.phases, resources.overlay_blob.count, room.count),
           fits_l1 ? fmt::format("set overlay_size: {}", overlay_size_for(resources, target).count)
                   : "");
  }
  if (resources.unread_buffer) {
    report("unread-buffer",
           "an unpad drops all that one of its cores makes, or all that one buffer of an input "
           "queue holds");
  }
  limit("fork-streams", resources.fork_streams, core.fork_streams, "forks of one buffer");
  limit("multicast-streams", resources.multicast_streams, core.multicast_streams,
        "multicast streams on one core");
  limit("extra-streams", resources.extra_streams, core.extra_streams,
        "fork and relay streams on one core");
  limit("dram-read-streams", resources.dram_read_streams, core.dram_read_streams,
        "streams from queues into one core");
  limit("dram-write-streams", resources.dram_write_streams, core.dram_write_streams,
        "streams from one core into queues");
  limit("dram-readers", resources.dram_readers, buda::kDramReaders, "readers of one queue buffer");
  limit("operand-count-limit", std::ssize(op.operands), buda::kOperands, "input streams");
  limit("phase-tiles", resources.phase_tiles, buda::kPhaseTiles, "tiles in one phase of a stream");
  limit("tile-sizes", resources.tile_sizes, buda::kTileSizes, "different tile sizes on its chip");
  return problems;
}

}  // namespace tw
