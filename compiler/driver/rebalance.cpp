#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <utility>

#include "compiler/choose_target.h"
#include "compiler/driver/driver.h"
#include "compiler/driver/model_facts.h"
#include "compiler/driver/same_target.h"
#include "compiler/host/model.h"
#include "compiler/open_netlist.h"
#include "netlist/io/package_files.h"
#include "netlist/lift/lift.h"
#include "netlist/rules/catalogue.h"
#include "netlist/rules/check.h"
#include "support/parallel.h"

namespace tw {
namespace {

/// Two paces within this ratio count as the same.
constexpr double kSamePace = 1.001;

Lifted lifted_with_tensors(const Package& package) {
  Lifted lifted = lift(package.netlist);
  lifted.dataflow.host = package.host;
  for (Node& node : lifted.dataflow.nodes) {
    const auto data = package.constants.find(node.name);
    if (auto* host = std::get_if<HostTensor>(&node.what);
        host != nullptr && data != package.constants.end())
      host->data = data->second;
  }
  return lifted;
}

bool has_a_time(const Problems& broken) {
  return std::ranges::all_of(
      broken, [](const Problem& problem) { return harm_of(problem.rule) == Harm::legality; });
}

/// The result's target if the original runs there, else its own. Nothing if it runs on neither.
std::optional<std::pair<Platform, bool>> target_to_time(const std::string& path,
                                                        const OpenedNetlist& opened,
                                                        const TargetOptions& asked,
                                                        const Monitor& monitor) {
  const Netlist& netlist = opened.netlist;
  if (has_a_time(opened.warnings) && std::ranges::count(netlist.archs, opened.target.arch) > 0)
    return {{opened.target, true}};
  try {
    Platform own = choose_target(path, netlist, {}, {.kernels = asked.kernels});
    if (!has_a_time(check(netlist, own, monitor))) return std::nullopt;
    return {{std::move(own), false}};
  } catch (const Error&) {
    return std::nullopt;  // It names no chip that we know, which is why --target was given.
  }
}

bool is_slower(const Compiled& result, const Original& original) {
  return kSamePace * result.quoted().samples_per_second < original.quoted().samples_per_second;
}

Problem slower_warning(const Compiled& result, const Original& original) {
  const double before = original.quoted().samples_per_second;
  const double after = result.quoted().samples_per_second;
  return {.rule = "slower-than-original",
          .message = fmt::format(
              "the result is {:.1f}% slower than the original: {:.1f} against {:.1f} samples/s",
              100 * (1 - (after / before)), after, before),
          .remedy = original.on_same_target
                        ? "keep the original"
                        : fmt::format("the original is the faster on its own target, {}, but does "
                                      "not run on the one asked for",
                                      original.target)};
}

void compare(Compiled& result, const Package& package, const Platform& target,
             const CompileOptions& options, const Monitor& monitor) {
  Original& original = result.original.value();
  if (!is_slower(result, original)) return;
  monitor.progress("simulating the original");
  try {
    original.simulation = simulate(
        package.netlist, target,
        {.quick = true, .find_cures = false, .threads = options.threads, .monitor = monitor});
    if (original.simulation->deadlock) return;
  } catch (const TooLargeToSimulate&) {
    monitor.progress("the original is too large to simulate, so its estimate stands");
  }
  if (is_slower(result, original)) result.warnings.push_back(slower_warning(result, original));
}

}  // namespace

Compiled rebalance(const std::string& path, const TargetRequest& asked,
                   const CompileOptions& options, const Monitor& monitor) {
  // Its warnings are about the old mapping, which is about to be replaced.
  OpenedNetlist opened = open_netlist(path, Question::values, asked.spec, asked.options, monitor);
  const auto timed_on = target_to_time(path, opened, asked.options, monitor);
  const auto [package, host_ops] = load_model(path, std::move(opened.netlist));
  // The search begins with steps that leave the other threads idle.
  std::future<Estimate> before =
      std::async(thread_count(options.threads) > 1 ? std::launch::async : std::launch::deferred,
                 [&netlist = package.netlist, &timed_on] {
                   return timed_on ? estimate(netlist, timed_on->first) : Estimate{};
                 });

  Lifted lifted = lifted_with_tensors(package);
  CompileOptions kept = options;
  kept.microbatch = options.microbatch.value_or(lifted.microbatch);
  Dataflow dataflow =
      with_pinned_precision(std::move(lifted.dataflow), options.overrides,
                            opened.target.features.wide_accumulation, lifted.warnings);
  warn_of_idle_pins(dataflow, options.overrides,
                    numerics_of(opened.target.arch, opened.target.runtime_kind), lifted.warnings);
  Compiled result =
      map_dataflow(std::move(dataflow), request_for(opened.target, path, asked), kept, monitor);
  result.host_ops = host_ops;
  result.recipe = {{.name = source_at(path).name}, options};
  ModelFacts().annotate(result);
  result.warnings.insert(result.warnings.end(), lifted.warnings.begin(), lifted.warnings.end());
  if (timed_on) {
    result.original = {timed_on->first.name, timed_on->second, before.get()};
    compare(result, package, timed_on->first, options, monitor);
  } else {
    result.warnings.push_back(
        {.rule = "original-not-timed",
         .message = "the original runs on no known target as it is written, so it has no rate to "
                    "compare with",
         .remedy = "`check` lists the rules that it breaks"});
  }
  return result;
}

}  // namespace tw
