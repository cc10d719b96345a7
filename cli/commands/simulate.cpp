#include "analysis/simulator/simulate.h"

#include <cstdio>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>

#include "analysis/simulator/describe.h"
#include "analysis/simulator/trace.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "compiler/open_netlist.h"

namespace tw {
namespace {

struct SimulateArguments {
  std::string netlist;
  std::string trace;
  bool ops = false;
  bool every_input = false;
};

int run_simulate(const SimulateArguments& arguments, const Invocation& invocation) {
  OpenedNetlist opened = open_netlist(arguments.netlist, Question::timing, invocation.target,
                                      invocation.target_options, invocation.monitor);
  print_warnings(opened.warnings);
  const Simulation simulation = simulate(opened.netlist, opened.target,
                                         {.trace = !arguments.trace.empty(),
                                          .every_input = arguments.every_input,
                                          .monitor = invocation.monitor});
  if (!arguments.trace.empty()) write_trace(simulation, arguments.trace);
  if (invocation.json) {
    print_json(simulation_json(simulation));
  } else {
    static_cast<void>(std::fputs(describe(simulation, arguments.ops).c_str(), stdout));
  }
  return simulation.deadlock ? 1 : 0;
}

}  // namespace

void add_simulate_command(const AddCommand& add) {
  const auto arguments = std::make_shared<SimulateArguments>();
  add("simulate", "Run a netlist's pipelines in modelled time, and find deadlocks")
      .positional("NETLIST", arguments->netlist, "A netlist, or a compiled folder")
      .option("--trace", arguments->trace, "Write a trace that Perfetto opens")
      .flag("--ops", arguments->ops, "Show how long each op is busy, starved and blocked")
      .flag("--every-input", arguments->every_input, "Skip no input once a pipeline has settled")
      .files([arguments] {
        return OwnFiles{.inputs = {arguments->netlist}, .output_files = {arguments->trace}};
      })
      .run([arguments](const Invocation& invocation) {
        return run_simulate(*arguments, invocation);
      });
}

}  // namespace tw
