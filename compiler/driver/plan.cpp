#include "compiler/driver/plan.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "backends/buda/runtime_needs.h"
#include "compiler/choose_target.h"
#include "netlist/cost/estimate_output.h"

namespace tw {
namespace {

using Json = nlohmann::ordered_json;

Json target_json(const Compiled& compiled) {
  const Target& target = compiled.target;
  const TargetOptions& options = compiled.request.options;
  return {{"name", target.name},
          {"arch", target.arch},
          {"grid", {target.grid.rows, target.grid.cols}},
          {"chips", target.chips.size()},
          {"harvested_rows", options.harvested_rows ? Json(*options.harvested_rows) : Json()},
          {"kernels", options.kernels == KernelSource::vendor ? "vendor" : "fitted"}};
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

}  // namespace

Json plan_json(const Compiled& compiled) {
  Json plan{
      {"format_version", kPlanFormatVersion},      {"target", target_json(compiled)},
      {"policy", name_of(compiled.policy)},        {"microbatch", compiled.microbatch},
      {"lower_bound_cycles", compiled.work_bound}, {"search_bound_cycles", compiled.search_bound}};
  plan.update(estimate_json(compiled.estimate));
  for (std::size_t index = 0; index < compiled.cut_reasons.size() && index < plan["epochs"].size();
       ++index) {
    plan["epochs"][index]["cut"] = compiled.cut_reasons[index];
  }
  // Lowering leaves the host nothing but padding, permuting and tilizing.
  plan["host_ops"] = Json::array();
  plan["buffering"] = buffering_json(compiled.buffering);
  plan["buda_runtime"] = runtime_json(runtime_needs(compiled.package.netlist, compiled.target));
  return plan;
}

std::string plan_table(const Compiled& compiled) {
  constexpr std::size_t kMostRows = 24;
  const double cycles = compiled.estimate.cycles_per_sample;
  const auto bound_line = [cycles](double bound, const char* meaning) {
    return fmt::format("bound:    {:.0f} cycles {}, a gap of {:.0f}%\n", bound, meaning,
                       100 * (1 - (bound / cycles)));
  };
  return estimate_table(compiled.estimate, kMostRows) +
         bound_line(compiled.search_bound, "for these op orders and candidates") +
         bound_line(compiled.work_bound, "for any mapping of these ops");
}

}  // namespace tw
