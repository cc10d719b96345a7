#include "compiler/driver/driver.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <variant>

#include "analysis/simulator/simulate.h"
#include "arch/runtime_memory.h"
#include "backends/buda/layout.h"
#include "backends/buda/runtime_needs.h"
#include "backends/platform.h"
#include "compiler/driver/cut_reasons.h"
#include "compiler/driver/memory_advice.h"
#include "ir/text/stage_text.h"
#include "netlist/emit/emit.h"
#include "netlist/io/writer.h"
#include "netlist/rules/check.h"
#include "placer/addresses.h"
#include "placer/chips/over_chips.h"
#include "placer/place.h"
#include "support/files.h"

namespace tw {
namespace {

Compiled placed(const Balanced& balanced, const Schedule& schedule, const Platform& target,
                int threads, const Monitor& monitor) {
  Compiled result{.package = over_chips(emit(balanced.dataflow, schedule, target), target, monitor),
                  .target = target};
  RouteCache routes;
  PlaceOptions options{.routes = &routes, .threads = threads};
  for (const auto& [id, pins] : balanced.pins.ops) {
    if (pins.place) options.pinned[balanced.dataflow.nodes[id].name] = *pins.place;
  }
  Netlist& netlist = result.package.netlist;
  const Backend& backend = backend_of(target);
  netlist = backend.placed(std::move(netlist), target, options, monitor);
  result.warnings = backend.setup(netlist, target).warnings;
  result.estimate = estimate(netlist, target, threads);
  return result;
}

double weighed(const Compiled& compiled) {
  return compiled.estimate.cycles_per_sample *
         backend_of(compiled.target).handicap(compiled.package.netlist, compiled.target);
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

/// A mapping whose queues outgrow some memory.
struct Shortage {
  Balanced balanced;
  Problems problems;
  std::optional<Balanced> unstaged;  // If `balanced` was cut into stages, which take more queues.
};
using Attempt = std::variant<Compiled, Shortage>;

Attempt mapped(Dataflow dataflow, const Platform& target, const BalanceOptions& options,
               const Monitor& monitor) {
  Balanced balanced = balance(std::move(dataflow), target, options, monitor);

  monitor.progress(fmt::format("placing {} epochs", balanced.schedules.front().epochs.size()));
  std::optional<Compiled> best;
  const Schedule* chosen = nullptr;
  Problems shortfall;
  for (const Schedule& schedule : balanced.schedules) {
    try {
      Compiled result = placed(balanced, schedule, target, options.threads, monitor);
      if (best && weighed(result) >= weighed(*best)) continue;
      best = std::move(result);
      chosen = &schedule;
    } catch (const OutOfMemory& refusal) {
      if (shortfall.empty()) shortfall = refusal.problems();
    }
  }
  if (!best) return Shortage{std::move(balanced), std::move(shortfall)};

  monitor.stage("balanced.yaml", [&] { return to_text(balanced.dataflow); });
  monitor.stage("schedule.yaml", [&] { return to_text(*chosen, balanced.dataflow); });
  monitor.stage("netlist.yaml", [&] { return to_yaml(best->package.netlist); });
  // The search asks the same rules epoch by epoch, but nothing leaves here unchecked as a whole.
  if (Problems problems = check(best->package.netlist, target); !problems.empty())
    throw Refusal(std::move(problems));
  add_notes(*best, balanced, *chosen);
  return std::move(*best);
}

/// The search cuts epochs for one chip, and all those cuts may be too wide for Ethernet. So a model
/// that then fits nowhere is searched again, with narrow cuts.
Attempt mapped_over_chips(const Dataflow& dataflow, const Platform& target,
                          const CompileOptions& options, int microbatch, const Monitor& monitor,
                          const Rehearsal& rehearsal = {}) {
  BalanceOptions search{options.policy, microbatch, options.overrides, options.rewrites,
                        options.threads};
  search.tuning = options.tuning;
  search.rehearsal = rehearsal;
  Attempt attempt = mapped(dataflow, target, search, monitor);
  if (std::holds_alternative<Compiled>(attempt) || target.chips.size() == 1 || target.links.empty())
    return attempt;
  monitor.progress("the model outgrows one chip, so it is cut into stages");
  search.relays = true;
  Attempt staged = mapped(dataflow, target, search, monitor);
  if (auto* shortage = std::get_if<Shortage>(&staged))
    shortage->unstaged = std::move(std::get<Shortage>(attempt).balanced);
  return staged;
}

[[noreturn]] void refuse(Problems problems, const std::string& remedy) {
  for (Problem& problem : problems) problem.remedy.clear();
  problems.front().remedy = remedy;
  throw Refusal(std::move(problems));
}

/// Frees the weights, so that lowering the model again takes no more memory than it first did.
void drop_tensors(Dataflow& dataflow) {
  for (Node& node : dataflow.nodes) {
    if (auto* host = std::get_if<HostTensor>(&node.what)) host->data.reset();
  }
}

/// For a model that does not fit at a microbatch of 1.
std::string last_remedy(Balanced at_one, const Platform& target, const CompileOptions& options,
                        const Lowering& lowering, const Monitor& monitor) {
  if (!lowering) return "it does not fit even at a microbatch of 1; use a board with more memory";
  drop_tensors(at_one.dataflow);
  const FitsWith fits_with = [&](const Precision& precision, int microbatch) {
    monitor.progress("the model does not fit, so a narrower format is tried");
    try {
      return std::holds_alternative<Compiled>(
          mapped_over_chips(lowering(precision), target, options, microbatch, monitor));
    } catch (const Refusal&) {
      return false;  // Whatever stops it, this format is no remedy.
    }
  };
  return format_advice(at_one, target, options, fits_with, monitor);
}

/// Searches at smaller microbatches until one fits. That is the result if none was asked for, and
/// otherwise the remedy. Before it refuses, it frees the tensors of `dataflow`.
Compiled mapped_to_fit(Dataflow& dataflow, const Platform& target, const CompileOptions& options,
                       const Lowering& lowering, const Monitor& monitor) {
  const int wanted = options.microbatch.value_or(kDefaultMicrobatch);
  Attempt attempt = mapped_over_chips(dataflow, target, options, wanted, monitor);
  if (auto* result = std::get_if<Compiled>(&attempt)) return std::move(*result);

  const Problems first = std::get<Shortage>(attempt).problems;
  for (int microbatch = wanted; auto* shortage = std::get_if<Shortage>(&attempt);) {
    if (microbatch == 1) {
      drop_tensors(dataflow);
      shortage->unstaged.reset();
      refuse(options.microbatch ? first : shortage->problems,
             last_remedy(std::move(shortage->balanced), target, options, lowering, monitor));
    }
    microbatch = smaller_microbatch(shortage->balanced, target, monitor);
    if (shortage->unstaged)
      microbatch = std::max(microbatch, smaller_microbatch(*shortage->unstaged, target, monitor));
    monitor.progress(
        fmt::format("the queues do not fit, so a microbatch of {} is tried", microbatch));
    attempt = mapped_over_chips(dataflow, target, options, microbatch, monitor);
  }
  auto& result = std::get<Compiled>(attempt);
  if (options.microbatch)
    refuse(first, fmt::format("use --microbatch {}, with which all fits", result.microbatch));
  result.warnings.push_back(
      {.rule = "smaller-microbatch",
       .subject = first.front().subject,
       .message = fmt::format("the microbatch is {}, since at the default of {} {}",
                              result.microbatch, wanted, first.front().message),
       .remedy = fmt::format("give --microbatch {} to go straight there", result.microbatch)});
  return std::move(result);
}

void simulate_into(Compiled& result, const CompileOptions& options, const Monitor& monitor) {
  result.simulation = simulate_result(
      result.package.netlist, result.target,
      {.quick = true, .threads = options.threads, .monitor = monitor}, result.warnings);
}

/// The search goes by the estimate, and so can be drawn to stalls that only the simulator sees. It
/// is then repeated with the simulator's word on each polished epoch.
Compiled with_stalls_avoided(Compiled first, const Dataflow& dataflow,
                             const CompileOptions& options, const Monitor& monitor) {
  constexpr double kTolerated = 1.05;
  if (options.policy != Policy::optimal ||
      first.quoted().cycles_per_sample <= kTolerated * first.estimate.cycles_per_sample)
    return first;
  monitor.progress("the simulation stalls more than was estimated, so the search is repeated");
  const Platform& target = first.target;
  const Rehearsal rehearsal = [&](const Netlist& epoch) { return glance_at(epoch, target); };
  try {
    Attempt again =
        mapped_over_chips(dataflow, target, options, first.microbatch, monitor, rehearsal);
    auto* second = std::get_if<Compiled>(&again);
    if (second == nullptr) return first;
    simulate_into(*second, options, monitor);
    if (!second->simulation ||
        second->quoted().cycles_per_sample >= first.quoted().cycles_per_sample)
      return first;
    std::ranges::copy_if(first.warnings, std::back_inserter(second->warnings),
                         [](const Problem& each) { return each.rule == "smaller-microbatch"; });
    return std::move(*second);
  } catch (const Refusal&) {
    monitor.progress("that found no mapping, so the first one stands");
    return first;
  }
}

}  // namespace

Compiled map_dataflow(Dataflow dataflow, const TargetRequest& request,
                      const CompileOptions& options, const Monitor& monitor,
                      const Lowering& lowering) {
  verify(dataflow);
  monitor.stage("dataflow.yaml", [&] { return to_text(dataflow); });
  const Platform target = load_platform(request.spec, request.options);
  if (target.runtime_kind == RuntimeKind::metalium &&
      (options.memories.inputs == Memory::host || options.memories.outputs == Memory::host)) {
    throw BadInput(
        Problem{.rule = "bad-argument",
                .message = "under Metalium, inputs and outputs wait in DRAM and not on the host"});
  }
  const Backend& backend = backend_of(target);
  const Lowering adapted = [&](const Precision& precision) {
    Problems unheard;
    return backend.adapted(lowering(precision), unheard);
  };
  Problems warnings;
  dataflow = backend.adapted(std::move(dataflow), warnings);
  Compiled result =
      mapped_to_fit(dataflow, target, options, lowering ? adapted : lowering, monitor);
  simulate_into(result, options, monitor);
  result = with_stalls_avoided(std::move(result), dataflow, options, monitor);
  result.warnings.insert(result.warnings.end(), warnings.begin(), warnings.end());
  result.request = request;
  if (!is_builtin_target(request.spec)) result.target_text = read_file(request.spec);
  result.policy = options.policy;
  return result;
}

}  // namespace tw
