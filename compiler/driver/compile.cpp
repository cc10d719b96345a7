#include <fmt/format.h>

#include <functional>
#include <set>
#include <utility>

#include "backends/platform.h"
#include "balancer/overrides/host_ops.h"
#include "compiler/budget/spend.h"
#include "compiler/driver/driver.h"
#include "compiler/driver/for_target.h"
#include "compiler/driver/model_facts.h"
#include "compiler/driver/stateful.h"
#include "compiler/graph/arithmetic.h"
#include "compiler/graph/graph_json.h"
#include "compiler/host/split.h"
#include "compiler/lowering/lower.h"
#include "compiler/passes/guard_branches.h"
#include "compiler/passes/prune.h"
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

/// The importer cannot know which formats will hold the weights that it dequantised.
Problems with_weight_formats(Problems warnings, const Dataflow& dataflow) {
  std::set<std::string_view> formats;
  for (const Node& node : dataflow.nodes) {
    if (node.is_constant() && (node.name.ends_with(".weight") || node.name.ends_with(".table")))
      formats.insert(name_of(node.format));
  }
  for (Problem& warning : warnings) {
    if (warning.rule == "dequantised-weights" && !formats.empty())
      warning.message +=
          fmt::format(", and the chip holds them in {}", fmt::join(formats, " and "));
  }
  return warnings;
}

/// What the passes do not keep of a Graph.
struct Imported {
  Problems warnings;
  std::int64_t multiply_adds = 0;
};

/// The stages from a simplified Graph on, which an error budget goes through several times.
struct LaterStages {
  const Graph& chip;
  const HostSplit& split;
  const TargetRequest& request;
  const Platform& target;
  const Imported& imported;
  ProductRanges ranges = target.features.wide_accumulation ? ProductRanges{} : product_ranges(chip);

  /// Its tables are still in place.
  [[nodiscard]] Dataflow lowered(const CompileOptions& options, Problems& warnings,
                                 const Monitor& monitor) const {
    monitor.progress("lowering to chip ops");
    const bool wide = target.features.wide_accumulation;
    Dataflow dataflow =
        lower(chip, lowering_options(target, options.precision, warnings), monitor, &warnings);
    dataflow.host = with_computed_arrays(std::move(dataflow.host), split);
    dataflow = with_pinned_precision(std::move(dataflow), options.overrides, wide, warnings);
    return with_host_queues_in(std::move(dataflow), options.memories);
  }

  [[nodiscard]] Dataflow accurate(Dataflow dataflow, const CompileOptions& options) const {
    return with_arithmetic_settled(std::move(dataflow), target, options, ranges);
  }

  [[nodiscard]] Compiled mapped(const CompileOptions& options, const Monitor& monitor) const {
    const Lowering trial = [&](const Precision& precision) {
      CompileOptions narrower = options;
      narrower.precision = precision;
      Problems unheard;
      return accurate(lowered(narrower, unheard, monitor), narrower);
    };
    Problems warnings;
    if (split.chip_is_idle) warnings.push_back(idle_chip_warning(split));
    Dataflow dataflow = accurate(lowered(options, warnings, monitor), options);
    const Problems earliest = with_weight_formats(imported.warnings, dataflow);
    warnings.insert(warnings.begin(), earliest.begin(), earliest.end());
    CompileOptions search = options;
    if (split.host) {
      search.overrides =
          without_host_ops(options.overrides, names_of_host_ops(*split.host), dataflow, warnings);
    }
    ModelFacts facts;
    facts.add(chip, dataflow);
    Compiled result = map_with_state(std::move(dataflow), request, search, monitor, trial);
    result.host_ops = split.host;
    result.multiply_adds = imported.multiply_adds;
    result.warnings.insert(result.warnings.begin(), warnings.begin(), warnings.end());
    facts.annotate(result);
    return result;
  }
};

}  // namespace

Compiled compile(Graph graph, const TargetRequest& request, const CompileOptions& options,
                 const Monitor& monitor) {
  const Platform target = load_platform(request.spec, request.options);
  monitor.stage("imported.json", [&] { return to_text(graph); });
  const Imported imported{graph.warnings, multiply_adds(pruned(graph))};
  // The host's share goes first: simplifying regroups arithmetic, which would round its integers.
  HostSplit split = split_off_host_ops(tidied(std::move(graph), monitor));
  // Guards come last: one would hide a norm or a softmax from the pattern that recognises it.
  const Graph chip = with_branches_guarded(simplified(std::move(split.chip), monitor));
  monitor.stage("simplified.json", [&] { return to_text(chip); });

  const LaterStages stages{chip, split, request, target, imported};
  const CompileOptions asked = with_defaults_applied(options);
  Compiled result =
      !asked.budget ? stages.mapped(asked, monitor)
                    : spend_budget(asked, target, monitor,
                                   {.lower =
                                        [&](const CompileOptions& tried, const Monitor& watcher) {
                                          Problems unheard;
                                          return stages.lowered(tried, unheard, watcher);
                                        },
                                    .finish = std::bind_front(&LaterStages::accurate, &stages),
                                    .map = std::bind_front(&LaterStages::mapped, &stages)});
  result.recipe.options = options;
  result.recipe.options.budget.reset();
  if (result.budget) result.recipe.options.overrides = result.budget->overrides;
  return result;
}

}  // namespace tw
