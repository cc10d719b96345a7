// Places netlists again with their grids kept, and compares the busiest NoC link and the modelled
// time of each epoch with those of the placement that the file has.
//
//     bench_placement [--link-share S] [--work N] NETLIST...

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <string>
#include <vector>

#include "backends/platform.h"
#include "netlist/epochs.h"
#include "netlist/io/reader.h"
#include "placer/place.h"
#include "support/error.h"

namespace tw {
namespace {

struct EpochScore {
  double link_bytes = 0;
  double period = 0;
  double cycles = 0;
};

std::vector<EpochScore> score(const Netlist& netlist, const Platform& target) {
  const NocRouter router(target);
  RouteCache cache;
  std::vector<EpochScore> scores;
  for (const Epoch& epoch : resolve_epochs(netlist)) {
    const EpochEstimate estimate = estimate_epoch(epoch, target, Placement::as_written, cache);
    EpochScore& score =
        scores.emplace_back(EpochScore{0, estimate.period.real(), estimate.total().real()});
    const std::vector<double> loads =
        resource_loads(epoch_flows(epoch, target, cache), Phase::each_input, router);
    for (ResourceId id = 0; id < router.fabric().size(); ++id) {
      if (router.fabric().kind(id) != ResourceKind::noc_link) continue;
      score.link_bytes = std::max(score.link_bytes, loads[id]);
    }
  }
  return scores;
}

/// A whole chip of the netlist's architecture, narrowed to the cores that the netlist uses.
Platform target_for(const Netlist& netlist) {
  Extent used;
  for (const OpGraph& graph : netlist.graphs) {
    for (const Op& op : graph.ops) {
      used = {std::max(used.rows, op.location.row + op.footprint().rows),
              std::max(used.cols, op.location.col + op.footprint().cols)};
    }
  }
  return load_platform(netlist.archs.front(), {.grid = used});
}

struct Comparison {
  double link_ratio = 1;  // The geometric mean over the epochs.
  int epochs = 0;
  int slower = 0;
  int longer_periods = 0;
};

Comparison compare(const std::string& path, const PlaceOptions& options) {
  const Netlist netlist = read_netlist(path);
  const Platform target = target_for(netlist);
  const std::clock_t start = std::clock();
  const Layout layout = place(netlist, target, options);
  const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;

  const std::vector<EpochScore> theirs = score(netlist, target);
  const std::vector<EpochScore> ours = score(with_layout(netlist, layout), target);
  Comparison result{.epochs = static_cast<int>(ours.size())};
  double log_sum = 0;
  double worst = 0;
  double their_cycles = 0;
  double our_cycles = 0;
  for (std::size_t epoch = 0; epoch < ours.size(); ++epoch) {
    if (theirs[epoch].link_bytes > 0)
      log_sum += std::log(ours[epoch].link_bytes / theirs[epoch].link_bytes);
    result.slower += ours[epoch].cycles > theirs[epoch].cycles ? 1 : 0;
    result.longer_periods += ours[epoch].period > theirs[epoch].period ? 1 : 0;
    worst = std::max(worst, ours[epoch].cycles / theirs[epoch].cycles);
    their_cycles += theirs[epoch].cycles;
    our_cycles += ours[epoch].cycles;
  }
  result.link_ratio = std::exp(log_sum / result.epochs);
  const std::string name = path.substr(path.rfind('/') + 1);
  fmt::print("{:<12} {:<36} {:>6} {:>6.3f} {:>6.3f} {:>6} {:>7.4f} {:>6.2f}\n", target.arch, name,
             result.epochs, result.link_ratio, our_cycles / their_cycles, result.slower, worst,
             seconds);
  return result;
}

int run(const std::vector<std::string>& arguments) {
  PlaceOptions options;
  std::vector<std::string> paths;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const bool has_value = index + 1 < arguments.size();
    if (arguments[index] == "--link-share" && has_value) {
      options.link_share = std::stod(arguments[++index]);
    } else if (arguments[index] == "--work" && has_value) {
      options.work = std::stoll(arguments[++index]);
    } else {
      paths.push_back(arguments[index]);
    }
  }
  if (paths.empty()) {
    fmt::print(stderr, "usage: bench_placement [--link-share S] [--work N] NETLIST...\n");
    return 2;
  }
  fmt::print("Ours over the file's own: link is the busiest link's bytes, time is modelled.\n");
  fmt::print("{:<12} {:<36} {:>6} {:>6} {:>6} {:>6} {:>7} {:>6}\n", "arch", "netlist", "epochs",
             "link", "time", "slower", "worst", "CPU s");
  double log_sum = 0;
  int epochs = 0;
  int slower = 0;
  int longer_periods = 0;
  for (const std::string& path : paths) {
    const Comparison result = compare(path, options);
    log_sum += std::log(result.link_ratio);
    epochs += result.epochs;
    slower += result.slower;
    longer_periods += result.longer_periods;
  }
  fmt::print("The busiest link is {:.1f}% lighter in geometric mean.\n",
             100 * (1 - std::exp(log_sum / static_cast<double>(paths.size()))));
  fmt::print("Of {} epochs, {} have a longer period, and {} are slower with prologue and fill.\n",
             epochs, longer_periods, slower);
  return 0;
}

}  // namespace
}  // namespace tw

int main(int argc, char** argv) {
  try {
    return tw::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
