#include "compiler/choose_target.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "arch/kernels/kernel_model.h"
#include "backends/platform.h"
#include "support/error.h"
#include "support/files.h"

namespace tw {
namespace {

int chips_used(const Netlist& netlist) {
  int last = 0;
  for (const OpGraph& graph : netlist.graphs) last = std::max(last, graph.device);
  for (const Queue& queue : netlist.queues) {
    if (queue.memory == Memory::dram) last = std::max(last, queue.device);
  }
  return last + 1;
}

Platform whole_chips(const Netlist& netlist, const std::string& arch, TargetOptions options) {
  const int chips = std::exchange(options.chips, {}).value_or(chips_used(netlist));
  return platform_of(with_at_least_chips(load_target(arch, options), chips), options.runtime);
}

/// Fills in from a plan's "target" whatever the user left open.
TargetOptions with_remembered(TargetOptions options, const nlohmann::json& target) {
  const auto has = [&](const char* key) { return target.contains(key) && !target[key].is_null(); };
  // Other harvested rows may leave fewer than the remembered grid.
  if (!options.grid && !options.harvested_rows && has("grid")) {
    options.grid = Extent{target["grid"].at(0).get<int>(), target["grid"].at(1).get<int>()};
  }
  if (!options.chips && has("chips")) options.chips = target["chips"].get<int>();
  if (!options.harvested_rows && has("harvested_rows") && !target["harvested_rows"].empty()) {
    options.harvested_rows = target["harvested_rows"].get<std::vector<int>>();
  }
  return options;
}

Platform remembered_target(const std::string& folder, const TargetOptions& options) {
  const std::string file = join_path(folder, kPlanFile);
  const auto fail = [&](std::string rule, std::string message, std::string remedy) {
    return BadInput(Problem{.rule = std::move(rule),
                            .message = std::move(message),
                            .remedy = std::move(remedy),
                            .file = file});
  };
  try {
    const auto plan = nlohmann::json::parse(plain_text(read_file(file), file));
    if (const auto version = plan.at("format_version").get<std::int64_t>();
        version > kPlanFormatVersion) {
      throw fail("newer-version",
                 fmt::format("its format_version is {}, and this tilewright reads up to {}",
                             version, kPlanFormatVersion),
                 "upgrade tilewright, or compile the model again");
    }
    const nlohmann::json& target = plan.at("target");
    const std::string copy = join_path(folder, kTargetFile);
    const auto name = target.at("name").get<std::string>();
    const std::vector<std::string> known = builtin_target_names();
    // Without the copy, a name that is no built-in one would be taken for a path.
    const bool built_in = std::ranges::find(known, name) != known.end() && !path_exists(copy);
    TargetOptions remembered = with_remembered(options, target);
    // Another runtime has another share of the board.
    if (word_of(options.runtime.value_or(RuntimeKind::buda)) != target.value("runtime", "buda")) {
      remembered.grid = options.grid;
      remembered.chips = options.chips;
    }
    return load_platform(built_in ? name : copy, remembered);
  } catch (const nlohmann::json::exception& error) {
    throw fail("bad-value", fmt::format("this is no plan: {}", error.what()),
               "give --target, or compile the model again");
  }
}

}  // namespace

TargetOptions with_folder_choices(const std::string& path, TargetOptions asked) {
  const std::string file = join_path(path, kPlanFile);
  if (!path_exists(file)) return asked;
  // A damaged plan is reported where the target is read from it, and --target gets past it.
  const auto plan = nlohmann::json::parse(read_file(file), nullptr, /*allow_exceptions=*/false);
  const auto says = [&](const char* key, const char* word) {
    const nlohmann::json::json_pointer at(key);
    return plan.contains(at) && plan.at(at) == word;
  };
  if (!asked.kernels && says("/target/kernels", "vendor")) asked.kernels = KernelSource::vendor;
  if (!asked.runtime && says("/target/runtime", "metalium")) asked.runtime = RuntimeKind::metalium;
  return asked;
}

Platform choose_target(const std::string& path, const Netlist& netlist, const std::string& name,
                       TargetOptions options) {
  options = with_folder_choices(path, options);
  const auto named = [&](const std::string& arch) {
    return std::ranges::find(netlist.archs, arch) != netlist.archs.end();
  };
  // Here the name only picks one of the netlist's alternatives, and says nothing of the board.
  if (netlist.archs.size() > 1 && named(name)) return whole_chips(netlist, name, options);
  if (!name.empty()) return load_platform(name, options);
  if (path_exists(join_path(path, kPlanFile))) return remembered_target(path, options);

  // Many of Tenstorrent's netlists name Blackhole too, but Buda never ran on it.
  auto arch = std::ranges::find_first_of(netlist.archs, kArchNames);
  if (arch == netlist.archs.end())
    arch = std::ranges::find_first_of(netlist.archs, builtin_target_names());
  if (arch != netlist.archs.end()) return whole_chips(netlist, *arch, options);
  throw Refusal(
      Problem{.rule = "arch-mismatch",
              .message = fmt::format("it is written for {}, of which tilewright has no description",
                                     netlist.archs.empty() ? "no chip" : netlist.archs.front()),
              .remedy = "choose a chip with --target",
              .file = path});
}

}  // namespace tw
