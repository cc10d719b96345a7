#pragma once

#include <functional>
#include <string>

#include "compiler/driver/compiled.h"
#include "ir/dataflow.h"
#include "support/monitor.h"

namespace tw {

struct Graph;

// Each of these throws Refusal when the answer is no, and BadInput for a wrong request.

[[nodiscard]] Compiled compile(Graph graph, const TargetRequest& request,
                               const CompileOptions& options = {}, const Monitor& monitor = {});

/// Maps again what the netlist or compiled folder at `path` computes, and compares the two. A
/// folder keeps its tensors. With no target in `asked`, it keeps its target too.
[[nodiscard]] Compiled rebalance(const std::string& path, const TargetRequest& asked,
                                 const CompileOptions& options = {}, const Monitor& monitor = {});

/// Gives a model's chip ops in other formats.
using Lowering = std::function<Dataflow(const Precision&)>;

/// The part that both share: balance, emit, place, check, price and simulate. With `lowering`, a
/// model that outgrows memory is refused with a format that fits.
[[nodiscard]] Compiled map_dataflow(Dataflow dataflow, const TargetRequest& request,
                                    const CompileOptions& options = {}, const Monitor& monitor = {},
                                    const Lowering& lowering = {});

}  // namespace tw
