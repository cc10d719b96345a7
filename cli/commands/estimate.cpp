#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/output.h"
#include "compiler/open_netlist.h"
#include "cost/epoch_time.h"
#include "netlist/timing/estimate_output.h"

namespace tw {
namespace {

struct EstimateArguments {
  std::string path;
  bool ops = false;
};

int run_estimate(const EstimateArguments& arguments, const Invocation& invocation) {
  const OpenedNetlist opened = open_netlist(arguments.path, Question::timing, invocation.target,
                                            invocation.target_options, invocation.monitor);
  print_warnings(opened.warnings);
  const Estimate result = estimate(opened.netlist, opened.target);
  if (invocation.json) {
    nlohmann::ordered_json json = estimate_json(result);
    if (arguments.ops) add_ops(json, result, opened.netlist);
    print_json(json);
  } else {
    fmt::print("{}{}", arguments.ops ? op_table(result, opened.netlist) : "",
               estimate_table(result));
  }
  return 0;
}

}  // namespace

void add_estimate_command(const AddCommand& add) {
  const auto arguments = std::make_shared<EstimateArguments>();
  add("estimate", "Price a netlist, and name what limits each epoch")
      .positional("NETLIST", arguments->path, "A netlist, or a compiled folder")
      .flag("--ops", arguments->ops, "Show the parts of each epoch's time, and each op's")
      .run([arguments](const Invocation& invocation) {
        return run_estimate(*arguments, invocation);
      });
}

}  // namespace tw
