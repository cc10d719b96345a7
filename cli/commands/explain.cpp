#include "compiler/driver/explain.h"

#include <fmt/core.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/output.h"
#include "support/files.h"

namespace tw {
namespace {

struct ExplainArguments {
  std::string folder;
  std::string op;
};

int run_explain(const ExplainArguments& arguments, const Invocation& invocation) {
  const std::string folder =
      is_folder(arguments.folder) ? arguments.folder : folder_of(arguments.folder);
  const std::string file = join_path(folder, kChoicesFile);
  if (!path_exists(arguments.folder) || !path_exists(file)) {
    throw BadInput(Problem{.rule = "not-compiled",
                           .message = "this is no folder that compile or rebalance wrote",
                           .file = arguments.folder});
  }
  const nlohmann::ordered_json explanation =
      explain(plain_text(read_file(file), file), arguments.op, file);
  if (invocation.json) {
    print_json(explanation);
  } else {
    fmt::print("{}", explanation_text(explanation));
  }
  return 0;
}

}  // namespace

void add_explain_command(const AddCommand& add) {
  const auto arguments = std::make_shared<ExplainArguments>();
  add("explain", "Show what an op got, what limits it, and what else it could have had")
      .positional("DIR", arguments->folder, "A compiled folder")
      .positional("OP", arguments->op, "The op's name, in the netlist or in the model")
      .run([arguments](const Invocation& invocation) {
        return run_explain(*arguments, invocation);
      });
}

}  // namespace tw
