#pragma once

#include <functional>
#include <optional>

#include "compiler/precision.h"
#include "netlist/mapping/dataflow.h"
#include "support/monitor.h"

namespace tw {

struct Graph;

/// What one op does otherwise than the rest of the model.
struct OpPrecision {
  std::optional<DataFormat> format;         ///< Of its result.
  std::optional<DataFormat> weight_format;  ///< Of its weights; else `format`, when that is set.
  std::optional<Fidelity> fidelity;
};

struct LoweringOptions {
  Precision precision;
  /// Asked once for each chip op, which has its `name` and `source_name` by then. May be empty.
  std::function<OpPrecision(const Node&)> precision_of;
};

/// Turns `graph` into chip ops on tiles that either architecture can run. The host only pads and
/// permutes. Throws one Refusal that lists every op that cannot be lowered.
///
/// What is left to the balancer: a transposing TM may stand on any edge, an output that is
/// untilized may have a producer that cannot untilize, and elementwise chains are not fused.
[[nodiscard]] Dataflow lower(const Graph& graph, const LoweringOptions& options = {},
                             const Monitor& monitor = {});

}  // namespace tw
