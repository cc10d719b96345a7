#include "arch/target.h"

#include <gtest/gtest.h>

#include "arch/chip_routes.h"
#include "support/error.h"

namespace tw {
namespace {

/// Every problem that `load` reports, as a terminal shows them.
template <class Load>
std::string complaint(const Load& load) {
  try {
    static_cast<void>(load());
  } catch (const BadInput& error) {
    std::string text;
    for (const Problem& problem : error.problems()) text += describe(problem) + "\n";
    return text;
  }
  return "no complaint";
}

std::string complaint_about(const std::string& yaml) {
  return complaint([&] { return parse_target(yaml, "mine.yaml"); });
}

#define EXPECT_MENTIONS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

TEST(Target, BoardsHaveTheirPublishedCoresAndChips) {
  struct Board {
    const char* name;
    Extent grid;
    std::size_t chips;
  };
  for (const Board& board : {Board{"e75", {8, 12}, 1},
                             {"e150", {10, 12}, 1},
                             {"e300", {8, 12}, 2},
                             {"N150", {9, 8}, 1},
                             {"n300", {8, 8}, 2},
                             {"grayskull", {10, 12}, 1},
                             {"Wormhole_B0", {10, 8}, 1}}) {
    const Target target = load_target(board.name);
    EXPECT_EQ(target.grid, board.grid) << board.name;
    EXPECT_EQ(target.chips.size(), board.chips) << board.name;
  }
  EXPECT_EQ(load_target("e150").core.l1_usable, Bytes{839'616});
  EXPECT_EQ(load_target("n150").core.l1_usable, Bytes{1'290'176});
  EXPECT_EQ(load_target("N150").name, "n150");
}

// The amounts are those of the backend's own check of reserved DRAM.
TEST(Target, ReservedDramFollowsTheCoresOfEachChannel) {
  const auto reserved = [](const char* name) {
    const Target target = load_target(name);
    std::vector<std::int64_t> counts;
    for (const Bytes bytes : target.chips[0].dram_reserved) counts.push_back(bytes.count);
    return counts;
  };
  using Counts = std::vector<std::int64_t>;
  EXPECT_EQ(reserved("wormhole_b0"),
            (Counts{51183616, 51183616, 51183616, 108658688, 108658688, 51183616}));
  EXPECT_EQ(reserved("n300"),
            (Counts{34471936, 51183616, 34471936, 75235328, 108658688, 51183616}));
  EXPECT_EQ(reserved("e75"), (Counts{69214208, 44883968, 69214208, 44883968, 69214208, 44883968,
                                     69214208, 44883968}));
  EXPECT_EQ(load_target("n300").dram.reserved, Bytes{108658688});
}

TEST(Target, HarvestedRowsAreSkippedInPhysicalCoordinates) {
  const Target target = load_target("n150", {.harvested_rows = std::vector{3, 7}});
  EXPECT_EQ(target.grid, (Extent{8, 8}));
  EXPECT_EQ(target.node_of(0, {2, 4}), (NocNode{6, 4}));
  EXPECT_EQ(target.node_of(0, {4, 0}), (NocNode{1, 8}));
  const Target masked = parse_target("base: n150\nchips: [{harvest_mask: 0x88}]", "mine.yaml");
  EXPECT_EQ(masked.chips[0].worker_ys, target.chips[0].worker_ys);
}

TEST(Target, AMaskInDecimalGetsAHint) {
  const auto harvesting = [](int row) {
    return complaint([row] { return load_target("n150", {.harvested_rows = std::vector{row}}); });
  };
  EXPECT_MENTIONS(harvesting(136), "give its rows, 3,7, or --harvested-rows 0x88");
  EXPECT_MENTIONS(harvesting(2048), "give its rows, 11, or --harvested-rows 0x800");
  EXPECT_MENTIONS(harvesting(65), "a mask is written in hexadecimal");
}

TEST(Target, ImpossibleRequestsAreAllNamed) {
  const std::string text = complaint([] {
    return load_target("n300",
                       {.grid = Extent{9, 8}, .chips = 3, .harvested_rows = std::vector{6, 2, 40}});
  });
  EXPECT_MENTIONS(text, "3 chips were asked for, and n300 has 2");
  EXPECT_MENTIONS(text, "cannot harvest row 6 or 40");
  EXPECT_MENTIONS(text, "9x8 does not fit the 8x8 workers");
  EXPECT_MENTIONS(complaint([] { return load_target("n15"); }), "did you mean n150?");
}

TEST(Target, AFileChangesOnlyWhatItNames) {
  const Target target = parse_target(
      "\xEF\xBB\xBF# mine\r\nbase: N150\r\nclock_ghz: \"2\"\r\ngrid: [12, 10]\r\n"
      "core: {l1_bytes: 0x200000}  \r\n",
      "chips/big one.yaml");
  EXPECT_EQ(target.name, "big one");
  EXPECT_EQ(target.arch, "wormhole_b0");
  EXPECT_EQ(target.grid, (Extent{12, 10}));
  EXPECT_EQ(target.noc.size, (Extent{15, 12}));
  EXPECT_EQ(target.node_of(0, {11, 9}), (NocNode{11, 14}));
  EXPECT_EQ(target.core.l1_usable, Bytes{0x200000 - 208'960});
  // DRAM does not speed up with the cores' clock.
  EXPECT_DOUBLE_EQ(target.dram.channel_bandwidth.bytes_per_cycle, 11.1);
  EXPECT_DOUBLE_EQ(target.noc.link.bytes_per_cycle, 32);
}

TEST(Target, EveryFaultOfAFileIsListed) {
  const std::string text = complaint_about(
      "base: n150\nclock_gz: 1\ncore: {l1_bytes: 1000}\nnoc: {link_bytes_per_cycle: 0}\n"
      "host: {pcie: [1, 1]}\nchips: [{}, {pcie: false}]\nlinks: [{chips: [0, 2], channels: [0, "
      "0]}]");
  EXPECT_MENTIONS(text, "clock_ghz");
  EXPECT_MENTIONS(text, "1000 bytes leave nothing for buffers");
  EXPECT_MENTIONS(text, "link_bytes_per_cycle");
  EXPECT_MENTIONS(text, "x 1, y 1 already holds a worker core");
  EXPECT_MENTIONS(text, "mine.yaml:7");
}

TEST(Target, RefusesWhatIsNoUsableBoard) {
  EXPECT_MENTIONS(complaint_about(""), "this is no target");
  EXPECT_MENTIONS(complaint_about("[1, 2]"), "this is no target");
  EXPECT_MENTIONS(complaint_about("base: n150\nversion: 2"), "version 2");
  EXPECT_MENTIONS(complaint_about("base: ../other.yaml"), "wormhole_b0");
  EXPECT_MENTIONS(complaint_about("noc: {rows: 3}"), "columns");
  EXPECT_MENTIONS(complaint_about("base: n150\ncore: 7"), "core");
  EXPECT_MENTIONS(complaint_about("base: n150\nchips: [{}, {pcie: false}]"), "chip 1 has no PCIe");
  EXPECT_MENTIONS(complaint_about("base: n150\ndram: {channel_bytes: 4096}"), "backend reserves");
  EXPECT_MENTIONS(complaint_about("base: e300\nlinks: [{chips: [0, 1], channels: [0, 0]}]"),
                  "no Ethernet");
}

TEST(Target, AddedChipsFormAChain) {
  const Target target = with_at_least_chips(load_target("n300"), 4);
  EXPECT_EQ(ethernet_path(target, 3, 0), (std::vector{2, 1, 0}));
  EXPECT_EQ(nearest_pcie_chip(target, 3), 0);
  EXPECT_EQ(links_between(target, 2, 1).size(), 2U);
  EXPECT_TRUE(load_target("n300", {.chips = 1}).links.empty());
}

}  // namespace
}  // namespace tw
