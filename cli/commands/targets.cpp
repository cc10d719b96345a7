#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/output.h"
#include "compiler/target_json.h"
#include "ir/text/write_values.h"

namespace tw {
namespace {

void print_targets(const std::vector<Target>& targets) {
  constexpr std::string_view kRow = "{:<12} {:<12} {:>5} {:>6} {:>10} {:>5} {:>7} {:>9} {:>10}\n";
  const auto brief = [](double value) { return fmt::format("{:.4g}", value); };
  fmt::print(kRow, "name", "arch", "chips", "cores", "harvested", "GHz", "L1 KiB", "DRAM GiB",
             "DRAM GB/s");
  for (const Target& target : targets) {
    const auto facts = target_json(target);
    const auto rows = facts["harvested_rows"].get<std::vector<int>>();
    fmt::print(kRow, target.name, target.arch, target.chips.size(),
               fmt::format("{}x{}", target.grid.rows, target.grid.cols),
               rows.empty() ? "-" : fmt::format("{}", fmt::join(rows, ",")),
               brief(target.clock_hz / 1e9), target.core.l1_total.count / 1024,
               brief(facts["dram_bytes"].get<double>() / 0x1p30),
               brief(facts["dram_gb_per_s"].get<double>()));
  }
  fmt::print(
      "\nFigures are for each chip. DRAM GB/s is the rate that the cost model sustains, not the "
      "rated one.\n");
}

}  // namespace

void add_targets_command(const AddCommand& add) {
  add("targets", "List the built-in boards, or check and describe the one given by --target")
      .run([](const Invocation& invocation) {
        std::vector<Target> targets;
        if (invocation.target.empty()) {
          for (const std::string& name : builtin_target_names())
            targets.push_back(load_target(name));
        } else {
          targets.push_back(load_target(invocation.target, invocation.target_options));
        }
        if (!invocation.json) {
          print_targets(targets);
          return 0;
        }
        auto list = nlohmann::ordered_json::array();
        for (const Target& target : targets) list.push_back(target_json(target));
        print_json({{"targets", std::move(list)}});
        return 0;
      });
}

}  // namespace tw
