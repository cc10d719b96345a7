#pragma once

#include <cstdint>

#include "arch/target.h"

namespace tw {

/// What one stream carries for each input, as far as its time depends on that.
struct StreamLoad {
  enum class Source : std::uint8_t {
    in_order,   ///< An op whose readers all take its tiles as they are made.
    reordered,  ///< An op whose output leaves a window at a time.
    untilized,
    resident,  ///< Weights that lie on the reader's cores.
    queue,
    flat_queue,
  };

  Source source = Source::in_order;
  double tile_bytes = 0;
  double tiles = 0;
  double run_tiles = 1;  ///< That lie together at the source; of flat rows, a part of a tile.
  double windows = 1;    ///< Or passes over resident weights.
  int fan_in = 1;        ///< The cores that it reads.

  [[nodiscard]] double bytes() const { return tiles * tile_bytes; }
};

/// With nothing else in its way.
[[nodiscard]] double stream_cycles(const StreamLoad& load, const Target& target);

/// A core's firmware serves all the streams that it has to drive, one after another. This is its
/// time for `streams` of `all_streams`, which together carry `load`.
[[nodiscard]] double sender_cycles(const StreamLoad& load, int streams, int all_streams,
                                   const Target& target);

/// The gathers into one core take turns. This is one's share.
[[nodiscard]] double gatherer_cycles(const StreamLoad& load, const Target& target);

/// How much longer than modelled an extrapolated time is feared to be.
inline constexpr double kDoubt = 1.25;

/// False for a window smaller, or a gather or fork wider, than any that was timed on silicon.
[[nodiscard]] bool is_measured(const StreamLoad& load, int all_streams, const Target& target);

}  // namespace tw
