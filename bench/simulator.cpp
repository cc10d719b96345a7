// Holds the simulator to the whole-graph times that Tenstorrent measured on silicon, and times it
// on BERT-Large. VENDOR is a checkout of tt-budabackend, or a folder of its netlists by their
// paths.
//
//     bench_simulator VENDOR

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <string>

#include "analysis/simulator/simulate.h"
#include "compiler/choose_target.h"
#include "cost/epoch_time.h"
#include "netlist/io/reader.h"
#include "support/files.h"

namespace tw {
namespace {

/// Cycles for each input of the first graph, from the netlist's own `performance-check`.
struct Measurement {
  const char* file;
  double cycles;
};

constexpr std::array kSilicon{
    Measurement{"tm_tests/directed/bert_tiny_inference_hifi.yaml", 33345},
    Measurement{"graph_tests/netlists/netlist_encoder_grid.yaml", 35500},
    Measurement{"graph_tests/netlists/wormhole_b0/netlist_encoder_grid.yaml", 59462},
    Measurement{"graph_tests/netlists/netlist_bert_base.yaml", 1.2e9 / 1510},
    Measurement{"graph_tests/netlists/netlist_encoder_device_tilize.yaml", 210000},
};

constexpr std::array kBertLarge{"grayskull/inference/bert_large_hifi3_fp16b_v3.yaml",
                                "grayskull/inference/bert_large_lofi_bfp8b_v3.yaml",
                                "wormhole_b0/inference/bert_large_hifi3_fp16b.yaml"};

/// Input buffers that no core could hold show how much of a period is stalls for want of room.
Netlist with_ample_buffers(Netlist netlist) {
  for (OpGraph& graph : netlist.graphs) {
    for (Op& op : graph.ops) {
      for (Operand& operand : op.operands) {
        if (std::ranges::count(graph.ops, operand.name, &Op::name) > 0) operand.buffer_tiles = 4096;
      }
    }
  }
  return netlist;
}

void compare_with_silicon(const std::string& vendor) {
  fmt::print("{:<60} {:>8} {:>15} {:>15} {:>15}\n", "cycles for each input", "silicon", "simulated",
             "ample buffers", "bottleneck");
  for (const auto& [file, cycles] : kSilicon) {
    const Netlist netlist = read_netlist(join_path(join_path(vendor, "verif"), file));
    const Platform target = choose_target("", netlist, "", {});
    fmt::print("{:<60} {:>8.0f}", file, cycles);
    for (const Cycles period : {simulate(netlist, target).epochs.at(0).period,
                                simulate(with_ample_buffers(netlist), target).epochs.at(0).period,
                                estimate(netlist, target).epochs.at(0).period}) {
      fmt::print(" {:>8} {:>+5.0f}%", period.count, 100 * (period.real() / cycles - 1));
    }
    fmt::print("\n");
  }
}

template <class Work>
double cpu_seconds(const Work& work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

void time_bert_large(const std::string& vendor) {
  fmt::print("\n{:<52} {:>6} {:>9} {:>9} {:>12} {:>15}\n", "CPU seconds", "inputs", "deadlock",
             "simulate", "every input", "error of skips");
  for (const char* file : kBertLarge) {
    const Netlist netlist =
        read_netlist(join_path(join_path(vendor, "perf_lib/graph_tests"), file));
    const Platform target = choose_target("", netlist, "", {});
    Simulation skipping;
    Simulation whole;
    const double deadlock =
        cpu_seconds([&] { static_cast<void>(first_deadlock(netlist, target)); });
    const double usual = cpu_seconds([&] { skipping = simulate(netlist, target); });
    const double all =
        cpu_seconds([&] { whole = simulate(netlist, target, {.every_input = true}); });
    fmt::print("{:<52} {:>6} {:>9.2f} {:>9.2f} {:>12.2f} {:>+14.2f}%\n", file,
               whole.epochs.at(0).input_count, deadlock, usual, all,
               100 * (skipping.cycles_per_sample / whole.cycles_per_sample - 1));
  }
}

}  // namespace
}  // namespace tw

int main(int argc, char** argv) {
  if (argc != 2) {
    fmt::print(stderr, "usage: bench_simulator VENDOR\n");
    return 2;
  }
  try {
    tw::compare_with_silicon(argv[1]);
    tw::time_bert_large(argv[1]);
  } catch (const tw::Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
  return 0;
}
