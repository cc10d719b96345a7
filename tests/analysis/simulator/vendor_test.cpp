#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <sstream>

#include "analysis/simulator/describe.h"
#include "analysis/simulator/simulate.h"
#include "backends/platform.h"
#include "helpers/environment.h"
#include "netlist/io/reader.h"
#include "support/files.h"

namespace tw::test {
namespace {

class VendorNetlists : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!vendor_dir()) GTEST_SKIP() << kNoVendorDir;
  }
  [[nodiscard]] static std::string path_of(const std::string& file) {
    return join_path(*vendor_dir(), file);
  }
  [[nodiscard]] static bool is_tested(const Netlist& netlist) {
    return std::ranges::count(netlist.archs, GetParam()) > 0;
  }

  Platform target_ = load_platform(GetParam());
};

TEST_P(VendorNetlists, TheKnownHangsAreFoundAndTheirCuresAreTheLeastThatWork) {
  int hangs = 0;
  for (const std::string& file :
       {"mutants/" + GetParam() + "/fork_join_underbuffered.yaml",
        std::string("netlists/dbd/test/netlists/netlist_fork_join_hang.yaml")}) {
    Netlist netlist = read_netlist(path_of(file));
    if (!is_tested(netlist)) continue;
    ++hangs;
    const std::optional<Deadlock> deadlock = simulate(netlist, target_).deadlock;
    ASSERT_TRUE(deadlock) << file;
    ASSERT_EQ(deadlock->cures.size(), 1U) << file;
    const Cure& cure = deadlock->cures[0];
    EXPECT_EQ(cure.l1_shortfall, Bytes{});
    Op& join = *std::ranges::find(netlist.graphs[0].ops, cure.name, &Op::name);
    join.operands[cure.operand].buffer_tiles = static_cast<int>(cure.needed);
    EXPECT_FALSE(simulate(netlist, target_).deadlock) << file;
    join.operands[cure.operand].buffer_tiles -= static_cast<int>(join.blocking.ublock.area());
    EXPECT_TRUE(simulate(netlist, target_).deadlock) << file;
  }
  EXPECT_GT(hangs, 0);
}

TEST_P(VendorNetlists, NoLegalBaseDeadlocks) {
  std::istringstream verdicts(read_file(path_of("mutants/verdicts.tsv")));
  int simulated = 0;
  for (std::string row; std::getline(verdicts, row);) {
    if (!row.starts_with(GetParam() + "/") || row.find("\tbase\t") == std::string::npos) continue;
    const std::string file = row.substr(0, row.find('\t'));
    const Simulation simulation = simulate(read_netlist(path_of("mutants/" + file)), target_);
    EXPECT_FALSE(simulation.deadlock) << file << ": " << describe(*simulation.deadlock);
    ++simulated;
  }
  EXPECT_GT(simulated, 20);
}

TEST_P(VendorNetlists, NoWholeModelDeadlocks) {
  int simulated = 0;
  for (const auto& entry : std::filesystem::directory_iterator(
           path_of("netlists/perf_lib/graph_tests/" + GetParam() + "/inference"))) {
    const std::optional<Deadlock> deadlock = first_deadlock(read_netlist(entry.path()), target_);
    EXPECT_FALSE(deadlock) << entry.path() << ": " << describe(*deadlock);
    ++simulated;
  }
  EXPECT_GE(simulated, 6);
}

TEST_P(VendorNetlists, PeriodsAreWithinFifteenPercentOfSilicon) {
  // From the `performance-check` section of each file.
  const std::vector<std::pair<std::string, double>> measured{
      {"tm_tests/directed/bert_tiny_inference_hifi.yaml", 33345},
      {"graph_tests/netlists/netlist_encoder_grid.yaml", 35500},
      {"graph_tests/netlists/wormhole_b0/netlist_encoder_grid.yaml", 59462},
      {"graph_tests/netlists/netlist_bert_base.yaml", 1.2e9 / 1510},
      {"graph_tests/netlists/netlist_encoder_device_tilize.yaml", 210000},
      // 128 tiles of 2,048 bytes at 4.15 GB/s.
      {"../loader/tests/net_perf/device_to_host_bw_1device.yaml", 128 * 2048 * 1.2 / 4.15}};
  int compared = 0;
  for (const auto& [file, cycles] : measured) {
    const Netlist netlist = read_netlist(path_of("netlists/verif/" + file));
    if (!is_tested(netlist)) continue;
    EXPECT_NEAR(simulate(netlist, target_).epochs.at(0).period.real(), cycles, 0.15 * cycles)
        << file;
    ++compared;
  }
  EXPECT_GT(compared, 0);
}

TEST_P(VendorNetlists, TheResultIsTheSameOnAnyNumberOfThreads) {
  const Netlist netlist = read_netlist(path_of(
      "netlists/perf_lib/graph_tests/" + GetParam() + "/inference/" +
      (GetParam() == "grayskull" ? "bert_base_lofi_bfp8b_v3" : "resnet50_hifi3_fp16b") + ".yaml"));
  EXPECT_EQ(simulation_json(simulate(netlist, target_, {.threads = 1})),
            simulation_json(simulate(netlist, target_, {.threads = 3})));
}

INSTANTIATE_TEST_SUITE_P(Archs, VendorNetlists, testing::ValuesIn(tested_archs()));

}  // namespace
}  // namespace tw::test
