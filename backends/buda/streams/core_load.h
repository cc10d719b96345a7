#pragma once

#include <cstdint>

#include "arch/target.h"
#include "backends/buda/streams/resources.h"

namespace tw {

/// The bytes of a core's stream program, by what they describe. They follow blobgen2's structures
/// and register writes, with the larger figure where the architectures differ.
namespace overlay {
inline constexpr std::int64_t kEpoch = 1312;
inline constexpr std::int64_t kStream = 96;
/// What a stream's first phase and its closing handshake add.
inline constexpr std::int64_t kStreamEnds = 136;
inline constexpr std::int64_t kDramStream = 160;
inline constexpr std::int64_t kDramBuffer = 96;
inline constexpr std::int64_t kDramAddress = 8;
inline constexpr std::int64_t kStop = 64;
inline constexpr std::int64_t kRunPhase = 32;
inline constexpr std::int64_t kNewDestination = 16;
inline constexpr std::int64_t kStackedPhase = 4;
inline constexpr std::int64_t kProloguePhase = 8;
inline constexpr std::int64_t kRelayPhase = 40;
inline constexpr std::int64_t kWholePhase = 52;
}  // namespace overlay

/// How often the backend writes out the phases of one pass.
struct Unrolling {
  std::int64_t least = 1;  ///< Enough passes to fill every reader's granule.
  std::int64_t most = 1;   ///< It unrolls further while the overlay seems to have room.
};

/// A long pass is split into phases that are at least half full.
[[nodiscard]] std::int64_t most_phases(std::int64_t tiles);

/// The gathers that end on one core. Only a few get a relay for each of their first sources.
struct Gathers {
  int of_two = 0;
  int of_more = 0;
  int multicasts = 0;  ///< Multicasts that gather nothing, but take the same kind of stream.

  void add(std::int64_t sources) { ++(sources > 2 ? of_more : of_two); }
  [[nodiscard]] int relay_streams(int gather_streams) const;
};

/// Everything that the backend puts on one core.
struct CoreLoad {
  L1Use l1;

  // As pipegen2 builds them.
  int extra_streams = 0;
  int multicasts = 0;
  Gathers gathers;
  Bytes smallest_gathered_tile{1 << 20};
  int forks = 0;  ///< The pipes that its packer feeds.
  int fork_table = 0;
  bool unread = false;  ///< Nothing reads its output, or a buffer of a queue that its op reads.

  // As net2pipe counts them beforehand. It counts differently, and refuses by its own count.
  int planned_streams = 0;
  int planned_multicasts = 0;
  Gathers planned_gathers;

  int dram_reads = 0;
  int dram_writes = 0;
  int dram_buffers = 0;
  int dram_readers = 0;
  std::int64_t phase_tiles = 0;

  std::int64_t fixed_bytes = overlay::kEpoch;
  std::int64_t phases = 0;  ///< Never too many, since fewer phases are unrolled further.
  std::int64_t phase_bytes = 0;
  std::int64_t least_phase_bytes = 0;
  std::int64_t most_phase_bytes = 0;

  /// Adds a stream whose `count` phases take `bytes` for one pass.
  void add_stream(std::int64_t count, std::int64_t bytes, Unrolling unrolling);
  /// Adds a stream that carries `tiles` from one source, in each of `visits` to its core.
  void add_plain_stream(std::int64_t tiles, Unrolling unrolling, std::int64_t visits = 1);
  void add_dram_stream(std::int64_t buffers, std::int64_t addresses);
  void needs_phase_of(std::int64_t tiles);
};

/// Raises each figure of `resources` to what `core` needs.
void include_core(const CoreLoad& core, const Target& target, OpResources& resources);

}  // namespace tw
