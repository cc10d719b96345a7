#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cost/stalls/pipeline.h"
#include "ir/schedule.h"

namespace tw {

/// What can be done for one channel of a Pipeline.
struct ChannelOptions {
  Bytes granule;                ///< The L1 that one more granule takes; 0 when the size is fixed.
  std::optional<Bytes> relief;  ///< What NOPs or a queue on it would pass for each input.
};

struct SizingProblem {
  Cycles period;
  int microbatch = 1;
  std::vector<Bytes> spare_l1;  ///< For each op.
  std::vector<ChannelOptions> channels;
};

/// The input buffers that spare L1 can give an epoch, and what it still lacks.
struct Sizing {
  struct Growth {
    Use reader;
    std::int64_t tiles = 0;  ///< The new size, for each core.
    BufferReason reason = BufferReason::pace;
  };
  struct Shortfall {
    Use reader;
    double inputs = 0;  ///< How much more the edge must hold, in whole results of its producer.
    int fork = 0;       ///< The op that is held up first.
    BufferReason reason = BufferReason::pace;
    bool nops_can_help = true;
  };

  std::vector<Growth> growths;
  std::vector<Shortfall> shortfalls;
  /// What the epoch loses over its microbatch with the growths alone; nothing if it deadlocks.
  std::optional<Cycles> stalls;
};

/// Grows the channels of `pipeline` until it runs, and then until it keeps to the period. What L1
/// is left goes to the pace of `congested`: the same epoch with slower ops and transfers.
[[nodiscard]] Sizing size_channels(Pipeline pipeline, Pipeline congested, SizingProblem problem);

}  // namespace tw
