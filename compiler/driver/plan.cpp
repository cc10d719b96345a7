#include "compiler/driver/plan.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/profile/dram_use.h"
#include "analysis/simulator/describe.h"
#include "backends/buda/runtime_needs.h"
#include "compiler/budget/summary.h"
#include "compiler/choose_target.h"
#include "compiler/host/split.h"
#include "compiler/problems_json.h"
#include "netlist/timing/estimate_output.h"

namespace tw {
namespace {

using Json = nlohmann::ordered_json;

Json remembered_target(const Compiled& compiled) {
  const Target& target = compiled.target;
  const TargetOptions& options = compiled.request.options;
  return {{"name", target.name},
          {"arch", target.arch},
          {"grid", {target.grid.rows, target.grid.cols}},
          {"chips", target.chips.size()},
          {"harvested_rows", options.harvested_rows ? Json(*options.harvested_rows) : Json()},
          {"kernels", options.kernels == KernelSource::vendor ? "vendor" : "fitted"},
          {"runtime", word_of(compiled.target.runtime_kind)}};
}

Json buffering_json(const std::vector<BufferNote>& notes) {
  Json list = Json::array();
  for (const BufferNote& note : notes) {
    list.push_back({{"from", note.from},
                    {"to", note.to},
                    {"operand", note.operand},
                    {"kind", note.kind},
                    {"reason", note.reason},
                    {"epoch", note.epoch},
                    {"count", note.count},
                    {"why", note.why}});
  }
  return list;
}

Json program_json(const ProgramTime& time, const Target& target) {
  return {{"epochs", time.epochs},
          {"estimated_cycles", time.estimated.count},
          {"simulated_cycles", time.simulated > Cycles{} ? Json(time.simulated.count) : Json()},
          {"transfer_cycles", time.transfers.count},
          {"seconds", time.total().real() / target.clock_hz},
          {"dram_limit_seconds", time.dram_limit.real() / target.clock_hz}};
}

Json simulated_cycles(const std::optional<Simulation>& simulation) {
  return simulation && !simulation->deadlock ? Json(simulation->cycles_per_sample) : Json();
}

/// The keys that it shares with `estimate` keep that command's values, but for the quoted rate.
Json pace_json(const Compiled& compiled) {
  Json json = estimate_json(compiled.estimate);
  json["samples_per_second"] = compiled.quoted().samples_per_second;
  json["estimated_samples_per_second"] = compiled.estimate.samples_per_second;
  json["simulated_cycles_per_sample"] = simulated_cycles(compiled.simulation);
  if (!compiled.simulation) return json;
  for (std::size_t index = 0; index < compiled.estimate.epochs.size(); ++index) {
    const SimulatedEpoch& epoch = compiled.simulation->epochs[index];
    json["epochs"][index]["simulated_cycles"] = epoch.total().count;
    json["epochs"][index]["simulation_cut_short"] = !epoch.skipped.settled;
  }
  return json;
}

bool deadlocks(const Original& original) {
  return original.simulation && original.simulation->deadlock;
}

Json original_json(const Original& original) {
  return {{"original_target", original.target},
          {"original_cycles_per_sample", original.estimate.cycles_per_sample},
          {"original_simulated_cycles_per_sample", simulated_cycles(original.simulation)},
          {"original_samples_per_second",
           deadlocks(original) ? 0 : original.quoted().samples_per_second}};
}

std::string pace_lines(const Compiled& compiled) {
  const std::string quoted = pace_line(compiled.quoted());
  if (!compiled.simulation) return quoted + "          as estimated; it was not simulated\n";
  return quoted +
         fmt::format("          the slower of {:.0f} estimated and {:.0f} simulated\n",
                     compiled.estimate.cycles_per_sample, compiled.simulation->cycles_per_sample) +
         cut_short_note(*compiled.simulation);
}

std::string original_line(const Original& original, const Throughput& result) {
  if (deadlocks(original)) return "original: it deadlocks\n";
  const Throughput pace = original.quoted();
  return fmt::format(
      "original: {:.1f} samples/s, {:.0f} cycles a sample{}{}; the result is {:.2f} times as "
      "fast\n",
      pace.samples_per_second, pace.cycles_per_sample, original.simulation ? "" : ", as estimated",
      original.on_same_target ? "" : ", on its own " + original.target,
      result.samples_per_second / pace.samples_per_second);
}

/// The peak is that of every core's matrix unit, in the one pass of LoFi.
double share_of_peak(const Compiled& compiled, std::int64_t multiply_adds) {
  const Target& target = compiled.target;
  const double cores = static_cast<double>(target.grid.area() * std::ssize(target.chips));
  const double peak = cores * kTileSide * kTileSide * kTileSide / target.core.tile_product.real();
  return static_cast<double>(multiply_adds) / (peak * compiled.quoted().cycles_per_sample);
}

std::string arithmetic_line(const Compiled& compiled) {
  const std::int64_t count = compiled.multiply_adds.value_or(0);
  if (count == 0) return {};
  return fmt::format(
      "useful:   {:.4g} million multiply-adds a sample, {:.2g}% of the peak at LoFi\n",
      static_cast<double>(count) / 1e6, 100 * share_of_peak(compiled, count));
}

std::string host_line(const Compiled& compiled) {
  if (!compiled.host_ops) return {};
  const std::vector<std::string> names = names_of_host_ops(*compiled.host_ops);
  if (names.empty()) return {};
  return fmt::format("host:     {} op{} on integers, such as {}, whose time is not counted\n",
                     names.size(), names.size() == 1 ? "" : "s", names.front());
}

std::string heading(const Compiled& compiled) {
  const std::string& name = compiled.recipe.source.name;
  const std::size_t epochs = compiled.estimate.epochs.size();
  std::string text =
      fmt::format("{}{}: {} epoch{}, at a microbatch of {}\n", name.empty() ? "" : name + " on ",
                  compiled.target.name, epochs, epochs == 1 ? "" : "s", compiled.microbatch);
  if (compiled.estimate.copies > 1) {
    text +=
        fmt::format("{} copies of the model run side by side, each on a microbatch of its own\n",
                    compiled.estimate.copies);
  }
  return text;
}

std::string bound_line(double cycles, double bound, const char* meaning) {
  if (bound <= 0) return {};
  return fmt::format("gap:      {:.2f} times the bound of {:.0f} cycles {}\n", cycles / bound,
                     bound, meaning);
}

}  // namespace

Json plan_json(const Compiled& compiled) {
  Json plan{
      {"format_version", kPlanFormatVersion},      {"target", remembered_target(compiled)},
      {"policy", name_of(compiled.policy)},        {"microbatch", compiled.microbatch},
      {"lower_bound_cycles", compiled.work_bound}, {"search_bound_cycles", compiled.search_bound}};
  plan.update(pace_json(compiled));
  if (compiled.multiply_adds) {
    plan["multiply_adds"] = *compiled.multiply_adds;
    plan["share_of_peak"] = share_of_peak(compiled, *compiled.multiply_adds);
  }
  if (compiled.original) plan.update(original_json(*compiled.original));
  for (const ProgramTime& time : compiled.programs)
    plan["programs"][time.name] = program_json(time, compiled.target);
  plan["dram_bytes"] = dram_use(compiled.package.netlist).count;
  plan["profile"] = profile_json(compiled.profile);
  plan["warnings"] = problems_json(compiled.warnings);
  for (std::size_t index = 0; index < compiled.cut_reasons.size() && index < plan["epochs"].size();
       ++index) {
    plan["epochs"][index]["cut"] = compiled.cut_reasons[index];
  }
  plan["host_ops"] =
      compiled.host_ops ? Json(names_of_host_ops(*compiled.host_ops)) : Json::array();
  if (compiled.budget) plan["error_budget"] = budget_json(*compiled.budget);
  plan["buffering"] = buffering_json(compiled.buffering);
  const RuntimeSetup setup =
      backend_of(compiled.target).setup(compiled.package.netlist, compiled.target);
  plan[setup.key] = setup.settings;
  return plan;
}

std::string plan_table(const Compiled& compiled) {
  const double cycles = compiled.quoted().cycles_per_sample;
  return heading(compiled) + profile_text(compiled.profile) + pace_lines(compiled) +
         (compiled.original ? original_line(*compiled.original, compiled.quoted()) : "") +
         bound_line(cycles, compiled.search_bound, "for these op orders and candidates") +
         bound_line(cycles, compiled.work_bound, "for any mapping of these ops") +
         arithmetic_line(compiled) + host_line(compiled) + budget_line(compiled);
}

}  // namespace tw
