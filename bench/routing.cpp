// The CPU time of routing a netlist's epochs, with the tile maps unknown and then known, which is
// how the search meets most of them.

#include <fmt/core.h>

#include <ctime>
#include <span>

#include "backends/platform.h"
#include "cost/traffic/route_tables.h"
#include "netlist/io/reader.h"
#include "netlist/rules/routing_rules.h"

namespace tw {
namespace {

void time_netlist(const char* path) {
  const Netlist netlist = read_netlist(path);
  const Platform target = load_platform(netlist.archs.at(0));
  const std::vector<Epoch> epochs = resolve_epochs(netlist);
  RouteCache cache;
  std::size_t problems = 0;
  const auto microseconds = [&](int rounds) {
    const std::clock_t start = std::clock();
    for (int round = 0; round < rounds; ++round) {
      problems = 0;
      for (const Epoch& epoch : epochs) problems += routing_problems(epoch, target, cache).size();
    }
    return 1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / rounds;
  };
  const double cold = microseconds(1);
  const double warm = microseconds(20);
  const std::size_t maps = cache.tables().maps.size();
  fmt::print(
      "{}: {} problems; {:.0f} us for each of {} new tile maps, then {:.0f} us for each of {} "
      "epochs\n",
      path, problems, (cold - warm) / static_cast<double>(maps), maps,
      warm / static_cast<double>(epochs.size()), epochs.size());
}

}  // namespace
}  // namespace tw

int main(int argc, char** argv) {
  if (argc < 2) {
    fmt::print(stderr, "usage: bench_routing NETLIST...\n");
    return 2;
  }
  try {
    for (const char* path : std::span(argv + 1, argc - 1)) tw::time_netlist(path);
  } catch (const tw::Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
