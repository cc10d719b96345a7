#include <memory>

#include "cli/commands.h"
#include "cli/search_flags.h"
#include "compiler/driver/driver.h"

namespace tw {
namespace {

struct RebalanceArguments {
  std::string netlist;
  SearchFlags search;
};

int run_rebalance(const RebalanceArguments& arguments, const Invocation& invocation) {
  const CompileOptions options = arguments.search.options();
  const TargetRequest request{invocation.target, invocation.target_options};
  run_search(arguments.search, invocation, [&](const Monitor& monitor) {
    monitor.progress("reading " + arguments.netlist);
    return rebalance(arguments.netlist, request, options, monitor);
  });
  return 0;
}

}  // namespace

void add_rebalance_command(const AddCommand& add) {
  const auto arguments = std::make_shared<RebalanceArguments>();
  Command command =
      add("rebalance", "Map again what a netlist computes, and write a folder with the result");
  command.positional("NETLIST", arguments->netlist, "A netlist or a compiled folder");
  arguments->search.add_to(command);
  command.files([arguments] { return arguments->search.files_with({arguments->netlist}); });
  command.run(
      [arguments](const Invocation& invocation) { return run_rebalance(*arguments, invocation); });
}

}  // namespace tw
