#pragma once

#include "compiler/driver/compiled.h"
#include "netlist/mapping/dataflow.h"
#include "support/monitor.h"

namespace tw {

struct Graph;

// Each of these throws Refusal when the answer is no, and BadInput for a wrong request.

[[nodiscard]] Compiled compile(Graph graph, const TargetRequest& request,
                               const CompileOptions& options = {}, const Monitor& monitor = {});

/// Maps again what `package` computes. A package with tensors keeps them.
[[nodiscard]] Compiled rebalance(const Package& package, const TargetRequest& request,
                                 const CompileOptions& options = {}, const Monitor& monitor = {});

/// The part that both share: balance, emit, place, check and price.
[[nodiscard]] Compiled map_dataflow(Dataflow dataflow, const TargetRequest& request,
                                    const CompileOptions& options = {},
                                    const Monitor& monitor = {});

}  // namespace tw
