// What each of the search's weights earns: modelled cycles without it, over cycles with it.
#include "balancer/tuning.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cmath>

#include "compiler/driver/driver.h"
#include "compiler/graph/graph_json.h"

namespace {

struct Weight {
  std::string_view name;
  double tw::Tuning::* member;
  double neutral;
};

using tw::Tuning;
/// `wildest_hope` is left out: without it the search takes over twenty times as long.
constexpr auto kWeights = std::to_array<Weight>({{"fill_share", &Tuning::fill_share, 0},
                                                 {"core_price", &Tuning::core_price, 0},
                                                 {"roomy_l1", &Tuning::roomy_l1, 1},
                                                 {"read_price", &Tuning::read_price, 0},
                                                 {"dram_price", &Tuning::dram_price, 0},
                                                 {"slice_price", &Tuning::slice_price, 0},
                                                 {"exchange_price", &Tuning::exchange_price, 0},
                                                 {"link_price", &Tuning::link_price, 0},
                                                 {"bank_price", &Tuning::bank_price, 0},
                                                 {"fork_price", &Tuning::fork_price, 0},

                                                 {"congestion", &Tuning::congestion, 1}});

double seconds_per_sample(const std::string& path, const std::string& target,
                          const Tuning& tuning) {
  const tw::CompileOptions options{.tuning = tuning};
  const tw::Compiled result = path.ends_with(".json")
                                  ? tw::compile(tw::read_graph(path), {target}, options)
                                  : tw::rebalance(path, {}, options);
  return 1 / result.quoted().samples_per_second;
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Maps each file again with each weight of the search switched off.");
  std::vector<std::string> paths;
  std::string target = "n150";
  app.add_option("FILES", paths, "Graph JSON, or netlists")->required();
  app.add_option("--target", target, "For graph JSON");
  CLI11_PARSE(app, argc, argv);

  std::vector<double> usual;
  for (const std::string& path : paths) usual.push_back(seconds_per_sample(path, target, {}));
  fmt::print("| Without | Mean time | Best | Worst |\n|---|--:|--:|--:|\n");
  for (const Weight& weight : kWeights) {
    Tuning tuning;
    tuning.*weight.member = weight.neutral;
    std::vector<double> ratios;
    double logs = 0;
    for (const std::string& path : paths) {
      ratios.push_back(seconds_per_sample(path, target, tuning) / usual[ratios.size()]);
      logs += std::log(ratios.back());
    }
    fmt::print("| `{}` | {:.3f} | {:.3f} | {:.3f} |\n", weight.name,
               std::exp(logs / static_cast<double>(ratios.size())), std::ranges::min(ratios),
               std::ranges::max(ratios));
  }
}
