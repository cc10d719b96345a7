#include "cli/search_flags.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "cli/output.h"
#include "compiler/driver/plan.h"
#include "compiler/driver/save.h"

namespace tw {

void SearchFlags::add_to(Command& command) {
  command.required("-o,--output", output, "The folder to write")
      .option("--microbatch", words.microbatch,
              "Samples in each run of an epoch; 1 optimises latency")
      .option("--policy", words.policy, "optimal (the default), or ribbon for the greedy baseline")
      .option("--overrides", overrides, "A YAML file that pins ops, cuts and buffers")
      .option("--threads", words.threads, "One for each core by default; the result is the same")
      .flag("--no-rewrites", no_rewrites, "Fuse and hoist no ops, to see what that is worth");
}

OwnFiles SearchFlags::files_with(std::vector<std::string> inputs) const {
  inputs.push_back(overrides);
  return {.inputs = std::move(inputs), .output_folder = output};
}

CompileOptions SearchFlags::options() const {
  CompileOptions parsed = parse_options(words);
  if (!overrides.empty()) parsed.overrides = read_overrides(overrides);
  parsed.rewrites = !no_rewrites;
  return parsed;
}

void finish_search(const Compiled& compiled, StagedFolder& folder, const SearchFlags& flags,
                   const Invocation& invocation) {
  print_warnings(compiled.warnings);
  invocation.monitor.progress("writing " + flags.output);
  save(compiled, folder, invocation.monitor);
  if (invocation.json) {
    print_json(plan_json(compiled));
  } else {
    fmt::print("{}", plan_table(compiled));
  }
}

}  // namespace tw
