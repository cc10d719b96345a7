#include "compiler/open_netlist.h"

#include <gtest/gtest.h>

#include "helpers/scratch_folder.h"
#include "helpers/small_netlist.h"
#include "helpers/thrown.h"
#include "netlist/io/package_files.h"
#include "netlist/io/reader.h"

namespace tw {
namespace {

using test::replaced;
using test::small_netlist;
using test::thrown_by;

class OpenNetlist : public testing::Test {
 protected:
  std::string file_of(const std::string& text) {
    write_file(scratch_ / "bare.yaml", text);
    return scratch_ / "bare.yaml";
  }
  std::string folder_with_plan(const std::string& plan) {
    save_package({.netlist = parse_netlist(small_netlist())}, scratch_.root());
    write_file(scratch_ / "plan.json", plan);
    return scratch_.root();
  }

  test::ScratchFolder scratch_;
};

TEST_F(OpenNetlist, ABareNetlistGetsWholeChipsOfItsArchitecture) {
  const std::string path =
      file_of(replaced(small_netlist(), "[grayskull,", "[blackhole, grayskull,"));
  EXPECT_EQ(open_netlist(path, Question::timing).target.grid, (Extent{10, 12}));
  EXPECT_EQ(open_netlist(path, Question::timing, "N150").target.grid, (Extent{9, 8}));
  const std::string pair = "tests/fuzz/seeds/netlist/two_devices.yaml";
  EXPECT_EQ(open_netlist(pair, Question::timing).target.chips.size(), 2);
  EXPECT_EQ(
      thrown_by<Refusal>([&] { return open_netlist(pair, Question::timing, "n150"); })[0].rule,
      "device-missing");
}

TEST_F(OpenNetlist, AnUnknownArchitectureNeedsATarget) {
  const std::string path = file_of(replaced(small_netlist(), "[grayskull, wormhole_b0]", "quasar"));
  EXPECT_EQ(thrown_by<Refusal>([&] { return open_netlist(path, Question::values); })[0].rule,
            "arch-mismatch");
  EXPECT_EQ(open_netlist(path, Question::values, "n150").warnings.at(0).rule, "arch-mismatch");
}

TEST_F(OpenNetlist, AFolderRemembersItsTarget) {
  const std::string path = folder_with_plan(
      R"({"format_version": 1, "target": {"name": "n300", "grid": [4, 6], "chips": 1}})");
  const Platform target = open_netlist(path, Question::timing).target;
  EXPECT_EQ(target.name, "n300");
  EXPECT_EQ(target.grid, (Extent{4, 6}));
  EXPECT_EQ(target.chips.size(), 1);
  EXPECT_EQ(open_netlist(path, Question::timing, "e150").target.grid, (Extent{10, 12}));

  write_file(scratch_ / "target.yaml", "version: 1\nname: slow\nbase: n300\nclock_ghz: 0.5\n");
  EXPECT_EQ(open_netlist(path, Question::timing).target.clock_hz, 0.5e9);
}

TEST_F(OpenNetlist, ANewerOrBrokenPlanIsRefused) {
  const auto refusal_of = [&](const std::string& plan) {
    return thrown_by([&] { return open_netlist(folder_with_plan(plan), Question::values); })[0]
        .rule;
  };
  EXPECT_EQ(refusal_of(R"({"format_version": 2})"), "newer-version");
  EXPECT_EQ(refusal_of(R"({"format_version": 1, "target": 3})"), "bad-value");
  EXPECT_EQ(refusal_of(R"({"format_ver)"), "bad-value");
}

TEST_F(OpenNetlist, ABrokenRuleStopsOnlyTheAnswersThatItSpoils) {
  const auto outcome = [&](std::string_view from, std::string_view to, Question question) {
    try {
      return "warns of " + open_netlist(file_of(replaced(small_netlist(), from, to)), question)
                               .warnings.at(0)
                               .rule;
    } catch (const Refusal& refusal) {
      return "stops at " + refusal.problems()[0].rule;
    }
  };
  EXPECT_EQ(outcome("0x10000000", "0x100", Question::timing), "warns of dram-reserved");
  EXPECT_EQ(outcome("grid_loc: [0, 0]", "grid_loc: [99, 0]", Question::values),
            "warns of grid-off-chip");
  EXPECT_EQ(outcome("grid_loc: [0, 0]", "grid_loc: [99, 0]", Question::timing),
            "stops at grid-off-chip");
  EXPECT_EQ(outcome("u_kt: 2", "u_kt: 4", Question::values), "stops at shape-mismatch");
}

}  // namespace
}  // namespace tw
