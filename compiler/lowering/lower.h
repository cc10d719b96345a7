#pragma once

#include <vector>

#include "compiler/precision.h"
#include "ir/dataflow.h"
#include "support/error.h"
#include "support/monitor.h"

namespace tw {

struct Graph;

struct LoweringOptions {
  Precision precision;
  bool wide_accumulation = false;  ///< The chip can sum in Float32.
  bool l1_accumulation = false;    ///< The packer can add each step of a sum to the last.
  bool reduces_angles = true;      ///< See Numerics.
  bool fused_sums = false;         ///< The sums of a softmax or a norm can be steps of a fused op.
};

/// Turns `graph` into chip ops on tiles. Throws one Refusal that lists every op that cannot be
/// lowered, and adds to `warnings` those that the chip may get wrong.
///
/// What is left to the balancer: a transposing TM may stand on any edge, an output that is
/// untilized may have a producer that cannot untilize, and elementwise chains are not fused.
[[nodiscard]] Dataflow lower(const Graph& graph, const LoweringOptions& options = {},
                             const Monitor& monitor = {}, Problems* warnings = nullptr);

/// The same for programs that will share a chip. A weight that several lay out alike is one tensor,
/// and is marked `shared`. Each weight of the graphs is dropped once it is laid out, so that the
/// model is never held twice.
[[nodiscard]] std::vector<Dataflow> lower_together(std::vector<Graph> graphs,
                                                   const LoweringOptions& options,
                                                   const Monitor& monitor, Problems& warnings);

}  // namespace tw
