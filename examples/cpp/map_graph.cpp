// Builds a small graph in C++, maps it, and prints where each op went.
#include <fmt/core.h>

#include "compiler/driver/driver.h"
#include "compiler/graph/graph.h"

int main() {
  tw::Graph graph;
  const tw::ValueId x = graph.add("x", tw::ops::Input{{256, 512}}, {});
  const tw::ValueId w = graph.add("w", tw::ops::Input{{512, 512}}, {});
  graph.outputs.push_back({"y", graph.add("product", tw::ops::MatMul{}, {x, w})});

  const tw::Compiled result = tw::compile(std::move(graph), {"n150"});
  for (const tw::OpGraph& epoch : result.package.netlist.graphs) {
    for (const tw::Op& op : epoch.ops) {
      fmt::print("{}: {}x{} cores\n", op.name, op.blocking.grid.rows, op.blocking.grid.cols);
    }
  }
  fmt::print("modelled: {:.0f} samples/s\n", result.quoted().samples_per_second);
}
