// Compiles seeded random graphs and holds each to the simulator and to a reference interpreter.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "compiler/graph/graph_json.h"
#include "soak/random_graph.h"
#include "soak/soak.h"
#include "support/files.h"
#include "support/parallel.h"

namespace {

using tw::SoakResult;

void print_summary(const std::string& target, const std::vector<SoakResult>& results) {
  const auto count = [&](auto holds) { return std::ranges::count_if(results, holds); };
  std::vector<double> gaps;
  double error = 0;
  for (const SoakResult& result : results) {
    gaps.push_back(100 * std::abs(result.simulated_over_estimated - 1));
    error = std::max(error, result.error);
  }
  std::ranges::sort(gaps);
  fmt::print("{}: {} graphs, {} refused, {} deadlock, largest output error {:.1e}\n", target,
             results.size(), count([](auto& result) { return !result.refusal.empty(); }),
             count(&SoakResult::deadlocks), error);
  fmt::print("  simulated against estimated: median {:.1f}%, p99 {:.1f}%, worst {:.1f}%, {} over\n",
             gaps[gaps.size() / 2], gaps[gaps.size() * 99 / 100], gaps.back(),
             count(&SoakResult::is_mistimed));
  fmt::print("  graphs with L1 buffers {}, NOPs {}, queues {}\n", count(&SoakResult::l1_buffers),
             count(&SoakResult::nop_buffers), count(&SoakResult::queue_buffers));
  const auto hung = count(&SoakResult::deadlocks_unbuffered);
  fmt::print("  with the buffering removed: {} hang, {} more lose over 5%\n", hung,
             count(&SoakResult::needs_its_buffers) - hung);
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Holds seeded random graphs to the simulator. Exits with 1 if any fails.");
  std::uint64_t first = 0;
  std::size_t count = 2000;
  int threads = 0;
  std::vector<std::string> targets{"grayskull", "wormhole_b0"};
  std::string folder;
  app.add_option("--first", first, "The first seed");
  app.add_option("--count", count, "How many graphs")->check(CLI::PositiveNumber);
  app.add_option("--target", targets, "The targets to compile for");
  app.add_option("--threads", threads, "0 for one on each core");
  app.add_option("--write", folder, "Only write the graphs, as SEED.json, into this folder")
      ->check(CLI::ExistingDirectory);
  CLI11_PARSE(app, argc, argv);

  if (!folder.empty()) {
    for (std::uint64_t seed = first; seed < first + count; ++seed) {
      tw::write_graph(tw::random_graph(seed), tw::join_path(folder, fmt::format("{}.json", seed)));
    }
    return 0;
  }
  bool failed = false;
  for (const std::string& target : targets) {
    std::vector<SoakResult> results(count);
    tw::parallel_for(count, threads, [&](std::size_t index, int /*worker*/) {
      results[index] = tw::soak(first + index, {target});
    });
    for (std::size_t index = 0; index < count; ++index) {
      std::string failure = results[index].fault();
      if (failure.empty() && results[index].is_mistimed()) {
        failure = fmt::format("its simulated time is {:.3f} of its estimate",
                              results[index].simulated_over_estimated);
      }
      if (failure.empty()) continue;
      fmt::print("{} seed {} at microbatch {}: {}\n", target, first + index,
                 results[index].microbatch, failure);
      failed = true;
    }
    print_summary(target, results);
    std::fflush(stdout);
  }
  return failed ? 1 : 0;
}
