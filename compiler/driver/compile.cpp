#include <utility>

#include "compiler/driver/driver.h"
#include "compiler/graph/graph.h"
#include "compiler/lowering/lower.h"
#include "compiler/passes/simplify.h"

namespace tw {
namespace {

/// Takes the graph by value, so that its weights are freed once they have been tilized.
Dataflow lowered(Graph graph, const Target& target, const CompileOptions& options,
                 const Monitor& monitor) {
  graph = simplified(std::move(graph), monitor);
  monitor.progress("lowering to chip ops");
  const LoweringOptions lowering{options.precision, target.features.wide_accumulation};
  return with_host_queues_in(
      with_pinned_precision(lower(graph, lowering, monitor), options.overrides), options.memories);
}

}  // namespace

Compiled compile(Graph graph, const TargetRequest& request, const CompileOptions& options,
                 const Monitor& monitor) {
  const Target target = load_target(request.spec, request.options);
  Dataflow dataflow = lowered(std::move(graph), target, options, monitor);
  return map_dataflow(std::move(dataflow), request, options, monitor);
}

}  // namespace tw
