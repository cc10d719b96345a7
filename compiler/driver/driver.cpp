#include "compiler/driver/driver.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "arch/runtime_memory.h"
#include "backends/buda/runtime_needs.h"
#include "compiler/driver/cut_reasons.h"
#include "compiler/driver/memory_advice.h"
#include "compiler/driver/overlays.h"
#include "compiler/driver/runtime_layout.h"
#include "netlist/lift/lift.h"
#include "netlist/mapping/emit.h"
#include "netlist/rules/check.h"
#include "placer/chips/over_chips.h"
#include "placer/place.h"
#include "support/files.h"
#include "support/text.h"

namespace tw {
namespace {

Compiled placed(const Balanced& balanced, const Schedule& schedule, const Target& target,
                const Monitor& monitor) {
  Package emitted = emit(balanced.dataflow, schedule, target);
  const SparseLoads one_copy = sparse_loads(emitted);
  Compiled result{.package = over_chips(std::move(emitted), target, one_copy, monitor),
                  .target = target};
  result.sparse_loads = target.chips.size() == 1 ? one_copy : sparse_loads(result.package);
  PlaceOptions options{.sparse = result.sparse_loads};
  for (const auto& [id, pins] : balanced.pins.ops) {
    if (pins.place) options.pinned[balanced.dataflow.nodes[id].name] = *pins.place;
  }
  Netlist& netlist = result.package.netlist;
  const Target chip = with_larger_overlays(target, size_overlays(netlist, target));
  try {
    netlist = placed_for_runtime(netlist, chip, options, monitor);
  } catch (const Refusal& refusal) {
    throw Refusal(with_memory_advice(refusal.problems(), std::move(netlist), chip));
  }
  result.warnings = runtime_needs(netlist, target).warnings;
  result.estimate = estimate(netlist, target, result.sparse_loads);
  return result;
}

double weighed(const Compiled& compiled) {
  return compiled.estimate.cycles_per_sample *
         overlay_handicap(compiled.package.netlist, compiled.target);
}

void add_notes(Compiled& result, const Balanced& balanced, const Schedule& schedule) {
  const double samples =
      static_cast<double>(schedule.microbatch) * static_cast<double>(result.target.chips.size());
  result.microbatch = schedule.microbatch;
  result.work_bound = balanced.bounds.work.real() / samples;
  result.search_bound = balanced.bounds.search.real() / samples;
  result.buffering = buffer_notes(balanced.dataflow, schedule, balanced.pins.buffers);
  result.cut_reasons = cut_reasons(balanced, schedule, result.estimate, result.target);
  result.alternatives = balanced.alternatives.lists;
  for (const EpochPlan& epoch : schedule.epochs) {
    for (const auto& [id, config] : epoch.ops) {
      const Node& node = balanced.dataflow.nodes[id];
      result.ops[node.name] = {node.source_name, node.absorbed, config.streaming,
                               balanced.alternatives.list_of[id]};
    }
  }
}

bool is_builtin(const std::string& spec) {
  return std::ranges::any_of(builtin_target_names(), [&](const std::string& name) {
    return equal_ignoring_case(name, spec);
  });
}

Compiled mapped(Dataflow dataflow, const Target& target, const BalanceOptions& options,
                const Monitor& monitor) {
  const Balanced balanced = balance(std::move(dataflow), target, options, monitor);

  monitor.progress(fmt::format("placing {} epochs", balanced.schedules.front().epochs.size()));
  const Schedule* schedule = &balanced.schedules.front();
  Compiled result = placed(balanced, *schedule, target, monitor);
  for (const Schedule& rival : std::span(balanced.schedules).subspan(1)) {
    Compiled other = placed(balanced, rival, target, monitor);
    if (weighed(other) >= weighed(result)) continue;
    result = std::move(other);
    schedule = &rival;
  }

  // The search asks the same rules epoch by epoch, but nothing leaves here unchecked as a whole.
  if (Problems problems = check(result.package.netlist, target); !problems.empty())
    throw Refusal(std::move(problems));
  add_notes(result, balanced, *schedule);
  return result;
}

/// The search cuts epochs for one chip, and all those cuts may be too wide for Ethernet. So a model
/// that then fits nowhere is searched again, with narrow cuts.
Compiled mapped_to_fit(Dataflow dataflow, const Target& target, BalanceOptions options,
                       const Monitor& monitor) {
  if (target.chips.size() > 1 && !target.links.empty()) {
    try {
      return mapped(dataflow, target, options, monitor);
    } catch (const Refusal& refusal) {
      if (refusal.problems().front().rule != "out-of-memory") throw;
    }
    monitor.progress("the model outgrows one chip, so it is cut into stages");
    options.relays = true;
  }
  return mapped(std::move(dataflow), target, options, monitor);
}

}  // namespace

Compiled map_dataflow(Dataflow dataflow, const TargetRequest& request,
                      const CompileOptions& options, const Monitor& monitor) {
  Compiled result = mapped_to_fit(std::move(dataflow), load_target(request.spec, request.options),
                                  {options.policy, options.microbatch.value_or(kDefaultMicrobatch),
                                   options.overrides, options.rewrites, options.threads},
                                  monitor);
  result.request = request;
  if (!is_builtin(request.spec)) result.target_text = read_file(request.spec);
  result.policy = options.policy;
  return result;
}

Compiled rebalance(const Package& package, const TargetRequest& request,
                   const CompileOptions& options, const Monitor& monitor) {
  Lifted lifted = lift(package.netlist);
  lifted.dataflow.host = package.host;
  for (Node& node : lifted.dataflow.nodes) {
    const auto data = package.constants.find(node.name);
    if (auto* host = std::get_if<HostTensor>(&node.what);
        host != nullptr && data != package.constants.end())
      host->data = data->second;
  }
  CompileOptions kept = options;
  kept.microbatch = options.microbatch.value_or(lifted.microbatch);
  Compiled result = map_dataflow(
      with_pinned_precision(std::move(lifted.dataflow), options.overrides), request, kept, monitor);
  result.warnings.insert(result.warnings.end(), lifted.warnings.begin(), lifted.warnings.end());
  return result;
}

}  // namespace tw
