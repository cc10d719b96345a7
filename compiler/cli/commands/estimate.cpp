#include "netlist/cost/estimate.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "compiler/cli/command.h"
#include "compiler/cli/output.h"
#include "compiler/open_netlist.h"
#include "netlist/cost/estimate_output.h"

namespace tw {

void add_estimate_command(const AddCommand& add) {
  const auto path = std::make_shared<std::string>();
  add("estimate", "Price a netlist, and name what limits each epoch")
      .positional("NETLIST", *path, "A netlist, or a compiled folder")
      .run([path](const Invocation& invocation) {
        const OpenedNetlist opened = open_netlist(*path, Question::timing, invocation.target,
                                                  invocation.target_options, invocation.monitor);
        print_warnings(opened.warnings);
        const Estimate result = estimate(opened.netlist, opened.target, opened.sparse_loads);
        if (invocation.json) {
          print_json(estimate_json(result));
        } else {
          fmt::print("{}", estimate_table(result));
        }
        return 0;
      });
}

}  // namespace tw
