#include "cli/search_flags.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "cli/output.h"
#include "compiler/driver/plan.h"
#include "compiler/driver/save.h"
#include "support/files.h"

namespace tw {

void SearchFlags::add_to(Command& command) {
  command.required("-o,--output", output, "The folder to write")
      .option("--microbatch", words.microbatch,
              "Samples in each run of an epoch; 1 optimises latency")
      .option("--policy", words.policy, "optimal (the default), or ribbon for the greedy baseline")
      .option("--overrides", overrides, "A YAML file that pins ops, cuts and buffers")
      .option("--threads", words.threads, "One for each core by default; the result is the same")
      .option("--dump-stages", stages, "A folder for the text of each value between the stages")
      .flag("--no-rewrites", no_rewrites, "Fuse and hoist no ops, to see what that is worth");
}

OwnFiles SearchFlags::files_with(std::vector<std::string> inputs) const {
  inputs.push_back(overrides);
  return {.inputs = std::move(inputs), .output_folders = {output, stages}};
}

CompileOptions SearchFlags::options() const {
  CompileOptions parsed = parse_options(words);
  if (!overrides.empty()) parsed.overrides = read_overrides(overrides);
  parsed.rewrites = !no_rewrites;
  return parsed;
}

void run_search(const SearchFlags& flags, const Invocation& invocation,
                const std::function<Compiled(const Monitor&)>& search) {
  std::vector<std::pair<std::string, std::string>> stages;
  Monitor monitor = invocation.monitor;
  if (!flags.stages.empty())
    monitor.on_stage = [&](const std::string& name, std::string text) {
      stages.emplace_back(fmt::format("{:02}-{}", stages.size(), name), std::move(text));
    };
  // It waits for the result's folder, inside which it may lie.
  const auto dump = [&] {
    if (stages.empty()) return;
    StagedFolder folder(flags.stages);
    for (const auto& [name, text] : stages) write_file(join_path(folder.path(), name), text);
    folder.commit();
  };
  StagedFolder folder(flags.output);
  Compiled compiled;
  try {
    compiled = search(monitor);
  } catch (const std::exception&) {
    dump();
    throw;
  }
  print_warnings(compiled.warnings);
  monitor.progress("writing " + flags.output);
  save(compiled, folder, monitor);
  dump();
  if (invocation.json) {
    print_json(plan_json(compiled));
  } else {
    fmt::print("{}next:     open {}, or try `tilewright advise {}`\n", plan_table(compiled),
               join_path(flags.output, kReportFile), flags.output);
  }
}

}  // namespace tw
