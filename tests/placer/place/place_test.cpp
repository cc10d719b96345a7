#include "placer/place.h"

#include <gtest/gtest.h>

#include <array>
#include <map>
#include <set>

#include "backends/platform.h"
#include "helpers/environment.h"
#include "helpers/netlist_builder.h"
#include "helpers/thrown.h"
#include "netlist/rules/check.h"
#include "netlist/timing/estimate.h"
#include "placer/floorplan.h"
#include "placer/link_loads.h"
#include "support/rng.h"

namespace tw {
namespace {

using test::blocks;
using test::NetlistBuilder;

/// 12x12 tiles on `grid`.
Blocking square_on(Extent grid) { return {grid, 1, Extent{6, 6} / grid, {2, 2}}; }

/// Epochs of ops on assorted grids, which read each other and queues of any earlier epoch.
Netlist random_netlist(const std::string& arch, int microbatch, Rng& rng) {
  constexpr std::array<Extent, 5> kGrids{{{1, 2}, {2, 2}, {3, 1}, {2, 3}, {3, 2}}};
  NetlistBuilder builder(arch, microbatch);
  builder.input("in", square_on({2, 2}));
  std::vector<std::string> queues{"in"};
  const int epochs = rng.between(2, 7);
  for (int epoch = 0; epoch < epochs; ++epoch) {
    if (epoch > 0) builder.next_epoch();
    const std::vector<std::string> earlier = queues;
    std::string last = earlier.back();
    for (int left = rng.between(1, 7); left > 0; --left) {
      const std::string name = "op" + std::to_string(epoch) + "_" + std::to_string(left);
      const Blocking blocking = square_on(rng.pick(kGrids));
      if (rng.below(2) == 0) {
        builder.weight(name + "_w", square_on(blocking.grid));
        builder.matmul(name, {last, name + "_w"}, blocking, 12);
      } else {
        builder.op(name, OpKind::add, {last, rng.pick(earlier)}, blocking);
      }
      last = name;
      if (left == 1 || rng.below(4) == 0) queues.push_back(builder.store(name + "_out").name);
    }
  }
  return builder.finish();
}

Netlist placed(const Netlist& netlist, const Platform& target,
               const PlaceOptions& options = {.work = 50'000}) {
  return with_layout(netlist, place(netlist, target, options));
}

/// Steps through the program, and expects the buffers that are live together to be apart and
/// clear of what is reserved. Returns how many pairs of buffers share addresses at other times.
int expect_live_buffers_apart(const Netlist& netlist, const Platform& target) {
  std::map<std::string, std::pair<int, int>> lives;
  int step = 0;
  for (const Instruction& instruction : netlist.programs.at(0).instructions) {
    ++step;
    if (const auto* born = std::get_if<AllocateQueues>(&instruction.action)) {
      for (const std::string& queue : born->queues) lives[queue].first = step;
    } else if (const auto* dead = std::get_if<DeallocateQueues>(&instruction.action)) {
      for (const std::string& queue : dead->queues) lives[queue].second = step;
    }
  }
  struct Span {
    int channel;
    Bytes begin;
    Bytes end;
    std::pair<int, int> life;
  };
  std::vector<Span> spans;
  int shared = 0;
  for (const Queue& queue : netlist.queues) {
    for (const auto [channel, address] : queue.allocations) {
      const Span span{channel, address, address + buffer_bytes(queue, false),
                      lives.contains(queue.name) ? lives[queue.name] : std::pair(0, step)};
      EXPECT_EQ(address.count % 32, 0);
      EXPECT_GE(span.begin, target.dram.reserved);
      EXPECT_LE(span.end, target.dram.channel_size);
      EXPECT_TRUE(channel != 0 || span.end <= target.dram.peer_window.begin ||
                  span.begin >= target.dram.peer_window.end);
      for (const Span& other : spans) {
        if (other.channel != channel || other.end <= span.begin || span.end <= other.begin)
          continue;
        EXPECT_TRUE(other.life.second < span.life.first || span.life.second < other.life.first)
            << queue.name;
        ++shared;
      }
      spans.push_back(span);
    }
  }
  return shared;
}

TEST(Place, RandomNetlistsComeOutLegalWithLiveBuffersApart) {
  for (const std::string& arch : test::tested_archs()) {
    const Platform target = load_platform(arch, {.harvested_rows = std::vector{2, 9}});
    int shared = 0;
    for (int seed = 0; seed < 40; ++seed) {
      Rng rng(seed);
      // The larger microbatch fills channels up to the peer window.
      const Netlist netlist = placed(random_netlist(arch, seed % 2 == 0 ? 4 : 1500, rng), target);
      shared += expect_live_buffers_apart(netlist, target);
      for (const Problem& problem : check(netlist, target))
        ADD_FAILURE() << seed << ": " << describe(problem);
    }
    EXPECT_GT(shared, 40) << "addresses are not reused";
  }
}

TEST(Place, ComesCloseToTheIdealThatTheSearchAssumes) {
  for (const std::string& arch : test::tested_archs()) {
    const Platform target = load_platform(arch);
    double ideal = 0;
    double real = 0;
    for (int seed = 0; seed < 10; ++seed) {
      Rng rng(seed);
      const Netlist netlist = placed(random_netlist(arch, 64, rng), target, {.work = 300'000});
      RouteCache cache;
      for (const Epoch& epoch : resolve_epochs(netlist)) {
        ideal += estimate_epoch(epoch, target, Placement::ideal, cache).total().real();
        real += estimate_epoch(epoch, target, Placement::as_written, cache).total().real();
      }
    }
    EXPECT_LT(real, 1.02 * ideal) << arch;
  }
}

TEST(LinkLoads, AgreeWithRoutesWalkedLinkByLink) {
  for (const std::string& arch : test::tested_archs()) {
    const Platform target = load_platform(arch);
    const NocRouter router(target);
    for (int seed = 0; seed < 10; ++seed) {
      Rng rng(seed);
      Netlist netlist = placed(random_netlist(arch, 64, rng), target, {.work = 1000});
      const std::vector<Epoch> epochs = resolve_epochs(netlist);
      const QueueBuffers buffers(netlist, epochs, target, {});
      RouteCache cache;
      for (const Epoch& epoch : epochs) {
        const EpochTraffic traffic{&epoch, epoch_flows(epoch, target, cache), 0, 10'000};
        LinkLoads loads(traffic, Phase::each_input, buffers, target);
        const std::vector<double> bytes = resource_loads(traffic.flows, Phase::each_input, router);
        std::map<ResourceKind, double> busiest;
        for (ResourceId id = 0; id < router.fabric().size(); ++id) {
          double& cycles = busiest[router.fabric().kind(id)];
          cycles = std::max(cycles, bytes[id] / target.noc.link.bytes_per_cycle);
        }
        EXPECT_NEAR(loads.peaks().link, busiest[ResourceKind::noc_link], 0.5) << arch << seed;
        EXPECT_NEAR(loads.peaks().port, busiest[ResourceKind::noc_port], 0.5) << arch << seed;
        EXPECT_FALSE(loads.ends_across(loads.peaks().hottest).ops.empty());
      }
    }
  }
}

TEST(Place, TheSearchRelievesLinksThatSetThePeriod) {
  for (const std::string& arch : test::tested_archs()) {
    const Platform target = platform_of(parse_target(
        "base: " + arch + "\ndram: {channel_gb_per_s: 500}\nnoc: {link_bytes_per_cycle: 4}",
        "slow.yaml"));
    double packed = 0;
    double searched = 0;
    for (int seed = 0; seed < 6; ++seed) {
      Rng rng(seed);
      const Netlist netlist = random_netlist(arch, 64, rng);
      packed += estimate(placed(netlist, target, {.work = 1}), target).cycles_per_sample;
      searched += estimate(placed(netlist, target, {.work = 500'000}), target).cycles_per_sample;
    }
    EXPECT_LT(searched, 0.8 * packed) << arch;
  }
}

TEST(Place, EachQueueSpreadsOverAllBanksThoughDramHasTimeToSpare) {
  for (const std::string& arch : test::tested_archs()) {
    const Platform target = load_platform(arch);
    NetlistBuilder builder(arch, 1);
    for (const std::string name : {"a", "b", "c", "d"}) {
      builder.input(name, square_on({target.dram.banks() / 6, 6}));
      builder.op(name + "_op", OpKind::gelu, {name}, square_on({1, 1}));
      builder.store(name + "_out");
    }
    for (const Queue& queue : placed(builder.finish(), target, {.work = 1}).queues) {
      std::set<int> banks;
      for (int cell = 0; cell < std::ssize(queue.allocations); ++cell)
        banks.insert(NocRouter(target).bank_of(queue, cell));
      EXPECT_EQ(banks.size(), queue.allocations.size()) << arch << " " << queue.name;
    }
  }
}

TEST(Place, TheSeedAloneDecidesTheResult) {
  for (const std::string& arch : test::tested_archs()) {
    const Platform target = load_platform(arch);
    Rng rng(1);
    const Netlist netlist = random_netlist(arch, 64, rng);
    const auto with_seed = [&](std::uint64_t seed) {
      return placed(netlist, target, {.seed = seed, .work = 50'000, .link_share = 0});
    };
    EXPECT_TRUE(with_seed(0) == with_seed(0));
    EXPECT_FALSE(with_seed(0) == with_seed(1));
  }
}

TEST(Place, PinnedOpsStayAndHostQueuesGetHostAddresses) {
  NetlistBuilder builder("grayskull", 4);
  builder.input("in", blocks({1, 1})).memory = Memory::host;
  builder.op("a", OpKind::exp, {"in"}, blocks({1, 1}));
  builder.op("b", OpKind::exp, {"a"}, blocks({1, 1}));
  builder.store("out").memory = Memory::host;
  const Netlist netlist = builder.finish();
  const Layout layout =
      place(netlist, load_platform("e75"), {.pinned = {{"b", {{7, 3}}}}, .work = 50'000});
  EXPECT_EQ(layout.ops.at("b").corner, (CoreIndex{7, 3}));
  EXPECT_EQ(layout.queues.at("in").at(0).address, Bytes{});
  EXPECT_EQ(layout.queues.at("out").at(0).address, buffer_bytes(netlist.queues[0], false));
}

TEST(Place, WhatDoesNotFitIsNamed) {
  NetlistBuilder builder("grayskull", 40'000);
  builder.input("in", blocks({1, 1}));
  builder.op("a", OpKind::exp, {"in"}, {{2, 2}, 1, {1, 1}, {2, 2}});
  builder.store("out");
  const Netlist netlist = builder.finish();
  const Problem memory = test::thrown_by<Refusal>([&] {
                           return place(netlist, load_platform("e75"), {.work = 1});
                         }).front();
  EXPECT_EQ(memory.subject, "in");
  EXPECT_EQ(memory.message,
            "the DRAM of chip 0 has 7407 MiB for queues, and no room for another 1270 MiB, among "
            "them this queue's buffers of 1270 MiB each");
  const Platform narrow = load_platform("e75", {.grid = Extent{1, 8}});
  EXPECT_EQ(test::thrown_by<Refusal>([&] { return place(netlist, narrow); }).front().message,
            "its 1 ops, of 4 cores in all, do not pack into 1x8");
}

TEST(Floorplan, MovesNeverOverlapOrLeaveAFullChip) {
  constexpr Extent kChip{4, 6};
  const std::vector<Piece> pieces{
      {{2, 3}}, {{3, 2}}, {{1, 4}}, {{2, 2}}, {{1, 2}}, {{1, 1}}, {{1, 1}, Spot{{3, 5}}}};
  Floorplan plan(kChip, pieces, pack(pieces, kChip).value());
  Rng rng(5);
  std::set<std::pair<CoreIndex, bool>> visited;
  for (int step = 0; step < 5000; ++step) {
    plan.apply(plan.propose(rng.below(static_cast<int>(pieces.size())), rng));
    std::set<CoreIndex> covered;
    for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
      const auto [corner, transposed] = plan.spots()[piece];
      const Extent size = transposed ? pieces[piece].grid.transposed() : pieces[piece].grid;
      ASSERT_TRUE(corner.row >= 0 && corner.row + size.rows <= kChip.rows && corner.col >= 0 &&
                  corner.col + size.cols <= kChip.cols);
      for (int cell = 0; cell < size.area(); ++cell)
        covered.insert({corner.row + (cell / size.cols), corner.col + (cell % size.cols)});
    }
    ASSERT_EQ(std::ssize(covered), kChip.area());
    ASSERT_EQ(plan.spots().back(), pieces.back().pinned);
    visited.emplace(plan.spots().front().corner, plan.spots().front().transposed);
  }
  EXPECT_GE(visited.size(), 10U) << "the largest piece hardly moves";
}

}  // namespace
}  // namespace tw
