#include "cost/noc_routes.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "backends/platform.h"
#include "cost/runtime.h"
#include "cost/transfer_time.h"
#include "helpers/netlist_builder.h"
#include "netlist/epochs.h"

namespace tw {
namespace {

using test::blocks;
using test::NetlistBuilder;
using Loads = std::map<std::string, double>;

/// The tiles that one operand of `op` puts on each resource but the ports; -1 for its write.
Loads tiles_on(const Netlist& netlist, const Platform& target, const std::string& op, int operand) {
  const std::vector<Epoch> epochs = resolve_epochs(netlist);
  RouteCache cache;
  std::vector<Flow> flows = epoch_flows(epochs.front(), target, cache);
  std::erase_if(
      flows, [&](const Flow& flow) { return flow.op->op->name != op || flow.operand != operand; });
  const NocRouter router(target);
  const std::vector<double> bytes = resource_loads(flows, Phase::each_input, router);
  Loads loads;
  for (ResourceId id = 0; id < router.fabric().size(); ++id) {
    if (bytes[id] == 0 || router.fabric().kind(id) == ResourceKind::noc_port) continue;
    loads[router.fabric().name(id)] =
        std::round(bytes[id] / tile_bytes(DataFormat::Float16_b).real() * 3) / 3;
  }
  return loads;
}

Netlist pair_at(const std::string& arch, CoreIndex from, CoreIndex to) {
  NetlistBuilder builder(arch, 1);
  builder.input("in", blocks({1, 1}));
  builder.op("a", OpKind::nop, {"in"}, blocks({1, 1}), from);
  builder.op("b", OpKind::exp, {"a"}, blocks({1, 1}), to);
  builder.store("out");
  return builder.finish();
}

TEST(NocRoutes, Noc0GoesRightThenDownAndNoc1UpThenLeft) {
  const Platform target = load_platform("e150");
  EXPECT_EQ(tiles_on(pair_at("grayskull", {0, 0}, {1, 1}), target, "b", 0),
            (Loads{{"NoC0 link (1,1)->(2,1)", 16}, {"NoC0 link (2,1)->(2,2)", 16}}));
  EXPECT_EQ(tiles_on(pair_at("grayskull", {1, 1}, {0, 0}), target, "b", 0),
            (Loads{{"NoC1 link (2,2)->(2,1)", 16}, {"NoC1 link (2,1)->(1,1)", 16}}));
}

TEST(NocRoutes, ADiagonalNeighbourAgainstTheGrainIsAWholeRingAway) {
  const Loads loads = tiles_on(pair_at("grayskull", {1, 0}, {0, 1}), load_platform("e150"), "b", 0);
  EXPECT_EQ(loads.size(), 1U + 11U);
  EXPECT_EQ(loads.at("NoC0 link (2,11)->(2,0)"), 16);
}

TEST(NocRoutes, HarvestedRowsAndDramRowsStillCarryTraffic) {
  const Platform target = load_platform("n150", {.harvested_rows = std::vector{7}});
  EXPECT_EQ(tiles_on(pair_at("wormhole_b0", {4, 0}, {5, 0}), target, "b", 0),
            (Loads{{"NoC0 link (1,5)->(1,6)", 16},
                   {"NoC0 link (1,6)->(1,7)", 16},
                   {"NoC0 link (1,7)->(1,8)", 16}}));
}

TEST(NocRoutes, DramTakesTheShorterNocAndSharesItsPorts) {
  EXPECT_EQ(tiles_on(pair_at("grayskull", {0, 0}, {1, 1}), load_platform("e150"), "a", 0),
            (Loads{{"DRAM channel 0", 16}, {"NoC0 link (1,0)->(1,1)", 16}}));
  // Channel 0's ports are at (0,0), (0,1) and (0,11).
  const Loads loads =
      tiles_on(pair_at("wormhole_b0", {0, 0}, {1, 1}), load_platform("n150"), "a", 0);
  EXPECT_EQ(loads.at("DRAM channel 0, bank 0"), 16);
  EXPECT_DOUBLE_EQ(loads.at("NoC0 link (0,1)->(1,1)"), 16.0 / 3);
  EXPECT_DOUBLE_EQ(loads.at("NoC0 link (1,0)->(1,1)"), 32.0 / 3);
}

TEST(NocRoutes, AWriteHoldsItsLinksLongerThanARead) {
  const Platform target = load_platform("e150");
  const Loads loads = tiles_on(pair_at("grayskull", {0, 0}, {0, 1}), target, "b", Flow::kWrite);
  ASSERT_GT(loads.size(), 1U);
  for (const auto& [name, tiles] : loads)
    EXPECT_NEAR(tiles, name.starts_with("DRAM") ? 16 : 16 / 0.69, 0.2) << name;
}

TEST(NocRoutes, ACoreReadsAllBuffersOverTheNocThatSuitsTheFirst) {
  NetlistBuilder builder("grayskull", 1);
  builder.input("in", blocks({1, 2})).allocations = {{0}, {1}};
  builder.op("a", OpKind::nop, {"in"}, {{1, 1}, 1, {2, 4}, {2, 2}}, {3, 0});
  builder.store("out");
  // Channel 1, at (1,6), is two hops from the core on NoC 1.
  const Loads loads = tiles_on(builder.finish(), load_platform("e150"), "a", 0);
  EXPECT_FALSE(loads.contains("NoC1 link (1,6)->(1,5)"));
  EXPECT_EQ(loads.at("NoC0 link (1,6)->(1,7)"), 16);
  EXPECT_EQ(loads.at("NoC0 link (1,3)->(1,4)"), 32);
}

TEST(NocRoutes, AMulticastCountsOnceOnALinkAndTurnsWithItsGrid) {
  for (const bool transposed : {false, true}) {
    NetlistBuilder builder("grayskull", 1);
    builder.input("in", blocks({1, 1}));
    builder.input("w", blocks({1, 3}));
    builder.op("a", OpKind::nop, {"in"}, blocks({1, 1}),
               transposed ? CoreIndex{3, 1} : CoreIndex{0, 0});
    builder.matmul("b", {"a", "w"}, blocks({1, 3}), 4, {0, 1}).grid_transpose = transposed;
    builder.store("out");
    const Loads along_row{{"NoC0 link (1,1)->(2,1)", 16},
                          {"NoC0 link (2,1)->(3,1)", 16},
                          {"NoC0 link (3,1)->(4,1)", 16}};
    const Loads up_column{{"NoC1 link (2,4)->(2,3)", 16},
                          {"NoC1 link (2,3)->(2,2)", 16},
                          {"NoC1 link (2,2)->(2,1)", 16}};
    EXPECT_EQ(tiles_on(builder.finish(), load_platform("e150"), "b", 0),
              transposed ? up_column : along_row);
  }
}

TEST(NocRoutes, AnotherChipIsReachedOverEthernetOrPcie) {
  for (const char* board : {"n300", "e300"}) {
    const Platform target = load_platform(board);
    Netlist netlist = pair_at(target.arch, {0, 0}, {1, 1});
    netlist.queues.back().device = 1;
    const Loads loads = tiles_on(netlist, target, "b", Flow::kWrite);
    EXPECT_EQ(loads.at(target.features.ethernet ? "DRAM channel 1, bank 0 of chip 1"
                                                : "DRAM channel 1 of chip 1"),
              16);
    EXPECT_EQ(loads.contains("Ethernet channel 8 of chip 0"), target.features.ethernet);
    EXPECT_NE(loads.contains("PCIe outward of chip 0"), target.features.ethernet);
    EXPECT_NE(loads.contains("PCIe inward of chip 1"), target.features.ethernet);
  }
}

}  // namespace
}  // namespace tw
