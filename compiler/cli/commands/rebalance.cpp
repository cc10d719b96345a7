#include <memory>
#include <utility>

#include "compiler/cli/commands.h"
#include "compiler/cli/search_flags.h"
#include "compiler/driver/driver.h"
#include "compiler/driver/same_target.h"
#include "compiler/open_netlist.h"
#include "netlist/io/package_files.h"

namespace tw {
namespace {

struct Arguments {
  std::string netlist;
  SearchFlags search;
};

int run_rebalance(const Arguments& arguments, const Invocation& invocation) {
  const CompileOptions options = arguments.search.options();
  StagedFolder folder(arguments.search.output);
  invocation.monitor.progress("reading " + arguments.netlist);
  // Its warnings are about the old mapping, which is about to be replaced.
  OpenedNetlist opened = open_netlist(arguments.netlist, Question::values, invocation.target,
                                      invocation.target_options, invocation.monitor);
  const TargetRequest request =
      request_for(opened.target, arguments.netlist, {invocation.target, invocation.target_options});
  const Package package = load_package(arguments.netlist, std::move(opened.netlist));
  finish_search(rebalance(package, request, options, invocation.monitor), folder, arguments.search,
                invocation);
  return 0;
}

}  // namespace

void add_rebalance_command(const AddCommand& add) {
  const auto arguments = std::make_shared<Arguments>();
  Command command =
      add("rebalance", "Map again what a netlist computes, and write a folder with the result");
  command.positional("NETLIST", arguments->netlist, "A netlist or a compiled folder");
  arguments->search.add_to(command);
  command.run(
      [arguments](const Invocation& invocation) { return run_rebalance(*arguments, invocation); });
}

}  // namespace tw
