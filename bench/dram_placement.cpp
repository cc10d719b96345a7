// Prints the modelled cycles a sample of a netlist once its queues have been given channels by our
// placer, with every op left where it is. bench/rebalance.py runs it.

#include <fmt/core.h>

#include "compiler/open_netlist.h"
#include "netlist/timing/estimate.h"
#include "placer/place.h"

int main(int argc, char** argv) {
  if (argc != 2) {
    fmt::print(stderr, "usage: bench_dram_placement NETLIST\n");
    return 2;
  }
  const tw::OpenedNetlist opened = tw::open_netlist(argv[1], tw::Question::timing);
  tw::PlaceOptions options;
  for (const tw::OpGraph& graph : opened.netlist.graphs) {
    for (const tw::Op& op : graph.ops) options.pinned[op.name] = {op.location, op.grid_transpose};
  }
  const tw::Netlist placed =
      with_layout(opened.netlist, place(opened.netlist, opened.target, options));
  fmt::print("{}\n", estimate(placed, opened.target).cycles_per_sample);
}
