#include "backends/buda/streams/resources.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "backends/platform.h"
#include "cost/traffic/traffic.h"
#include "netlist/io/reader.h"
#include "netlist/rules/routing_rules.h"
#include "support/yaml.h"

namespace tw {
namespace {

/// Small netlists, most of them made at random. Under `measured`, each has what net2pipe, pipegen2
/// and blobgen2 made of it: for each op the largest L1, overlay and count of extra streams on any
/// of its cores. Under `refused` stands instead the rule of ours that matches their refusal.
std::vector<std::string> measured_files() {
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator("tests/backends/buda/measured")) {
    files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

std::set<std::string> rules_of(const Problems& problems) {
  std::set<std::string> rules;
  for (const Problem& problem : problems) rules.insert(problem.rule);
  return rules;
}

void expect_as_measured(const EpochOp& op, const OpResources& resources, const yaml::Node& measured,
                        const Platform& target) {
  SCOPED_TRACE(op.op->name);
  const std::int64_t l1 = measured.at("l1").as_int64();
  EXPECT_EQ((resources.l1.total() - resources.l1.overlay).count, l1);
  EXPECT_LE(kernel_l1(op).total().count, l1);
  const std::int64_t overlay = measured.at("overlay").as_int64();
  EXPECT_GE(resources.overlay_blob.count, overlay);
  EXPECT_LE(resources.overlay_blob.count,
            std::max(overlay * 11 / 10, target.core.overlay_bytes.count));
  EXPECT_GE(resources.extra_streams, measured.at("streams").as_int());
}

TEST(Resources, AreWhatTenstorrentsToolsMeasured) {
  const std::vector<std::string> files = measured_files();
  ASSERT_FALSE(files.empty());
  for (const std::string& file : files) {
    SCOPED_TRACE(file);
    const Netlist netlist = read_netlist(file);
    const Platform target = load_platform(netlist.archs.front());
    const Epoch epoch = resolve_epochs(netlist).front();
    RouteCache cache;
    const std::set<std::string> broken = rules_of(routing_problems(epoch, target, cache));
    const yaml::Document document = yaml::read_document(file);
    if (const yaml::Node* refused = document.root().find("refused")) {
      EXPECT_EQ(broken, std::set{refused->as_string()});
      continue;
    }
    EXPECT_EQ(broken, std::set<std::string>{});
    const std::vector<OpResources> resources = measure_resources(epoch, target, cache);
    for (std::size_t index = 0; index < resources.size(); ++index) {
      const EpochOp& op = epoch.ops[index];
      expect_as_measured(op, resources[index], document.root().at("measured").at(op.op->name),
                         target);
    }
  }
}

TEST(RouteCache, NeverChangesAnAnswer) {
  const Platform target = load_platform("grayskull");
  RouteCache shared;
  for (const std::string& file : measured_files()) {
    const Netlist netlist = read_netlist(file);
    const Epoch epoch = resolve_epochs(netlist).front();
    RouteCache fresh;
    const std::vector<OpResources> expected = measure_resources(epoch, target, fresh);
    const std::vector<OpResources> found = measure_resources(epoch, target, shared);
    for (std::size_t index = 0; index < found.size(); ++index) {
      EXPECT_EQ(found[index].l1.total(), expected[index].l1.total()) << file;
      EXPECT_EQ(found[index].overlay_blob, expected[index].overlay_blob) << file;
    }
  }
}

TEST(Resources, UnplacedOpsNeedTheMostOfEitherOrientation) {
  int differing = 0;
  for (const std::string& file : measured_files()) {
    Netlist netlist = read_netlist(file);
    const Platform target = load_platform(netlist.archs.front());
    const Epoch epoch = resolve_epochs(netlist).front();
    RouteCache cache;
    const std::vector<OpResources> either = measure_resources(epoch, target, cache, true);
    const std::vector<OpResources> one = measure_resources(epoch, target, cache);
    for (Op& op : netlist.graphs.front().ops) op.grid_transpose = !op.grid_transpose;
    const std::vector<OpResources> other = measure_resources(epoch, target, cache);
    for (std::size_t op = 0; op < either.size(); ++op) {
      EXPECT_EQ(either[op].extra_streams, std::max(one[op].extra_streams, other[op].extra_streams))
          << file;
      EXPECT_EQ(either[op].overlay_blob, std::max(one[op].overlay_blob, other[op].overlay_blob))
          << file;
      differing += one[op].overlay_blob != other[op].overlay_blob ? 1 : 0;
    }
  }
  EXPECT_GT(differing, 0);
}

/// A 2x2 matmul of 8x8 tiles by 8x8, with both inputs in queues of one buffer.
struct Product {
  Queue left{.name = "left", .blocking = {{1, 1}, 1, {4, 4}, {2, 2}}};
  Queue right{.name = "right", .blocking = left.blocking};
  Op op{.name = "product",
        .kind = OpKind::matmul,
        .operands = {{"left"}, {"right"}},
        .attributes = {.m_k = 4, .u_kt = 2},
        .blocking = {{2, 2}, 1, {2, 2}, {2, 2}}};
  Platform target = load_platform("grayskull");
  RouteCache cache;

  const OperandTraffic& traffic(int operand, bool prologue = false) {
    const EpochOp whole{.op = &op,
                        .sources = {{.queue = &left}, {.queue = &right, .prologue = prologue}}};
    return operand_traffic(whole, operand, target, cache);
  }
};

std::vector<std::array<std::int64_t, 3>> listed(const OperandTraffic& traffic) {
  std::vector<std::array<std::int64_t, 3>> list;
  for (const auto [from, to, tiles] : traffic.transfers) list.push_back({from, to, tiles});
  return list;
}

TEST(Traffic, RowsAreMulticastFromTheFirstColumnAndColumnsFromTheLastRow) {
  Product product;
  EXPECT_EQ(product.traffic(0).multicast, Multicast::along_row);
  EXPECT_EQ(listed(product.traffic(0)), (decltype(listed({})){{0, 0, 32}, {0, 2, 32}}));
  EXPECT_EQ(product.traffic(1).multicast, Multicast::along_column);
  EXPECT_EQ(listed(product.traffic(1)), (decltype(listed({})){{0, 2, 32}, {0, 3, 32}}));
}

TEST(Traffic, APrologueIsSpreadOverItsColumnUnlessTheInputBufferHoldsIt) {
  Product product;
  const OperandTraffic& spread = product.traffic(1, true);
  EXPECT_TRUE(spread.from_own_cores);
  EXPECT_EQ(listed(spread), (decltype(listed({})){{0, 2, 16}, {2, 2, 16}, {1, 3, 16}, {3, 3, 16}}));

  product.op.operands[1].buffer_tiles = 32;
  const OperandTraffic& whole = product.traffic(1, true);
  EXPECT_TRUE(whole.once);
  EXPECT_EQ(whole.multicast, Multicast::none);
  EXPECT_EQ(whole.transfers.size(), 4U);
}

TEST(Overlay, TheSizeThatIsSuggestedIsEnough) {
  const Platform target = load_platform("grayskull");
  Op op{.name = "reorder"};
  OpResources resources{.overlay_blob = target.core.overlay_bytes};
  EXPECT_EQ(overlay_size_for(resources, target), Bytes{});
  resources.overlay_blob += Bytes{1};
  EXPECT_EQ(rules_of(resource_problems(op, op.overlay_size, resources, target)),
            std::set<std::string>{"overlay-overflow"});
  op.overlay_size = overlay_size_for(resources, target);
  EXPECT_EQ(resource_problems(op, op.overlay_size, resources, target), Problems{});
  op.overlay_size -= Bytes{1};
  EXPECT_FALSE(resource_problems(op, op.overlay_size, resources, target).empty());
}

}  // namespace
}  // namespace tw
