#include <utility>

#include "balancer/overrides/host_ops.h"
#include "compiler/driver/driver.h"
#include "compiler/driver/stateful.h"
#include "compiler/graph/graph_json.h"
#include "compiler/host/split.h"
#include "compiler/lowering/lower.h"
#include "compiler/passes/guard_branches.h"
#include "compiler/passes/simplify.h"
#include "ir/text/stage_text.h"

namespace tw {
namespace {

Problem idle_chip_warning(const HostSplit& split) {
  return {.rule = "idle-chip",
          .subject = split.output_names.front(),
          .message =
              "every output is arithmetic on integers, which the host computes, so the "
              "netlist and its modelled rate stand for nothing"};
}

}  // namespace

Compiled compile(Graph graph, const TargetRequest& request, const CompileOptions& options,
                 const Monitor& monitor) {
  const Target target = load_target(request.spec, request.options);
  monitor.stage("imported.json", [&] { return to_text(graph); });
  // The host's share goes first: simplifying regroups arithmetic, which would round its integers.
  HostSplit split = split_off_host_ops(tidied(std::move(graph), monitor));
  // Guards come last: one would hide a norm or a softmax from the pattern that recognises it.
  const Graph chip = with_branches_guarded(simplified(std::move(split.chip), monitor));

  monitor.stage("simplified.json", [&] { return to_text(chip); });
  const auto lowered = [&](const Precision& precision, Problems& warnings) {
    monitor.progress("lowering to chip ops");
    const bool wide = target.features.wide_accumulation;
    Dataflow dataflow = lower(chip, {precision, wide}, monitor, &warnings);
    dataflow.host = with_computed_arrays(std::move(dataflow.host), split);
    dataflow = with_pinned_precision(std::move(dataflow), options.overrides, wide, warnings);
    return with_host_queues_in(std::move(dataflow), options.memories);
  };
  const Lowering trial = [&](const Precision& precision) {
    Problems unheard;
    return lowered(precision, unheard);
  };
  Problems warnings;
  if (split.chip_is_idle) warnings.push_back(idle_chip_warning(split));
  Dataflow dataflow = lowered(options.precision, warnings);
  CompileOptions search = options;
  if (split.host) {
    search.overrides =
        without_host_ops(options.overrides, names_of_host_ops(*split.host), dataflow, warnings);
  }
  Compiled result = map_with_state(std::move(dataflow), request, search, monitor, trial);
  result.host_ops = split.host;
  result.warnings.insert(result.warnings.begin(), warnings.begin(), warnings.end());
  return result;
}

}  // namespace tw
