#include <utility>

#include "compiler/driver/driver.h"
#include "compiler/graph/graph.h"
#include "compiler/lowering/lower.h"
#include "compiler/passes/simplify.h"

namespace tw {

Compiled compile(Graph graph, const TargetRequest& request, const CompileOptions& options,
                 const Monitor& monitor) {
  const Target target = load_target(request.spec, request.options);
  graph = simplified(std::move(graph), monitor);
  const Lowering lowering = [&](const Precision& precision) {
    monitor.progress("lowering to chip ops");
    Dataflow dataflow = lower(graph, {precision, target.features.wide_accumulation}, monitor);
    return with_host_queues_in(with_pinned_precision(std::move(dataflow), options.overrides),
                               options.memories);
  };
  Compiled result = map_dataflow(lowering(options.precision), request, options, monitor, lowering);
  graph =
      {};  // A parameter may outlive the call, and this one would hold its weights while saving.
  return result;
}

}  // namespace tw
