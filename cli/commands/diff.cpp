#include "analysis/diff/diff.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/output.h"
#include "compiler/diff_files.h"

namespace tw {

void add_diff_command(const AddCommand& add) {
  struct DiffArguments {
    std::string before;
    std::string after;
    bool everything = false;
  };
  const auto arguments = std::make_shared<DiffArguments>();
  add("diff", "Show what changed between two netlists, and where the time went")
      .positional("BEFORE", arguments->before, "A netlist or a compiled folder")
      .positional("AFTER", arguments->after, "Another")
      .flag("--all", arguments->everything, "List every change, however many")
      .run([arguments](const Invocation& invocation) {
        const Diff result = diff(arguments->before, arguments->after, invocation.target,
                                 invocation.target_options, invocation.monitor);
        print_warnings(result.warnings);
        if (invocation.json) {
          print_json(diff_json(result));
        } else {
          fmt::print("{}", diff_text(result, arguments->everything));
        }
        return 0;
      });
}

}  // namespace tw
