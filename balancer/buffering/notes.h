#pragma once

#include <string>
#include <vector>

#include "ir/dataflow.h"
#include "ir/schedule.h"

namespace tw {

/// One buffer of a plan, for people and for plan.json.
struct BufferNote {
  std::string from;
  std::string to;
  int operand = 0;     ///< Of `to`, as the netlist counts them.
  std::string kind;    ///< `l1`, `nop` or `queue`.
  std::string reason;  ///< `progress`, `pace`, `fan_out`, `reblock`, `user` or `prefetch`.
  int epoch = 0;
  int count = 0;    ///< The tiles on each core, the NOPs, or the queue's entries.
  std::string why;  ///< What it is and why it is there, as a sentence.
};

/// One note for each edge that was given a buffer, naming the strongest kind on it. An edge
/// of `asked` that a cut turned into a queue has one too.
[[nodiscard]] std::vector<BufferNote> buffer_notes(const Dataflow& dataflow,
                                                   const Schedule& schedule,
                                                   const EdgeBuffers& asked = {});

}  // namespace tw
