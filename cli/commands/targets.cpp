#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/output.h"
#include "ir/text/write_values.h"

namespace tw {
namespace {

std::vector<int> harvested_rows(const Target& target) {
  std::vector<int> rows;
  std::ranges::set_difference(target.noc.worker_ys, target.chips.front().worker_ys,
                              std::back_inserter(rows));
  return rows;
}

double dram_gb_per_s(const Target& target) {
  return target.dram.channel_bandwidth.bytes_per_cycle * target.clock_hz / 1e9 *
         static_cast<double>(target.dram.channels.size());
}

Bytes dram_bytes(const Target& target) {
  return target.dram.channel_size * std::ssize(target.dram.channels);
}

nlohmann::ordered_json target_json(const Target& target) {
  return {{"name", target.name},
          {"arch", target.arch},
          {"chips", target.chips.size()},
          {"grid", {target.grid.rows, target.grid.cols}},
          {"harvested_rows", harvested_rows(target)},
          {"clock_hz", target.clock_hz},
          {"l1_bytes", target.core.l1_total.count},
          {"l1_usable_bytes", target.core.l1_usable.count},
          {"dram_channels", target.dram.channels.size()},
          {"dram_bytes", dram_bytes(target).count},
          {"dram_gb_per_s", dram_gb_per_s(target)},
          {"ethernet_links", target.links.size()}};
}

void print_targets(const std::vector<Target>& targets) {
  constexpr std::string_view kRow = "{:<12} {:<12} {:>5} {:>6} {:>10} {:>5} {:>7} {:>9} {:>10}\n";
  const auto brief = [](double value) { return fmt::format("{:.4g}", value); };
  fmt::print(kRow, "name", "arch", "chips", "cores", "harvested", "GHz", "L1 KiB", "DRAM GiB",
             "DRAM GB/s");
  for (const Target& target : targets) {
    const std::vector<int> rows = harvested_rows(target);
    fmt::print(kRow, target.name, target.arch, target.chips.size(),
               fmt::format("{}x{}", target.grid.rows, target.grid.cols),
               rows.empty() ? "-" : fmt::format("{}", fmt::join(rows, ",")),
               brief(target.clock_hz / 1e9), target.core.l1_total.count / 1024,
               brief(dram_bytes(target).real() / 0x1p30), brief(dram_gb_per_s(target)));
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
