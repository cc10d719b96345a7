#include "netlist/timing/estimate.h"

#include <gtest/gtest.h>

#include "backends/platform.h"
#include "cost/epoch_time.h"
#include "cost/runtime.h"
#include "helpers/environment.h"
#include "helpers/netlist_builder.h"

namespace tw {
namespace {

using test::blocks;
using test::NetlistBuilder;

constexpr double kTile = 2080;

/// Every kernel takes `cycles` for each tile of its output, which makes the rest easy to work out.
Platform with_kernels_of(int cycles, const std::string& changes = "") {
  const std::string formula = "{math: {tiles: " + std::to_string(cycles) + "}}";
  return platform_of(parse_target(
      "base: n300\nclock_ghz: 1\ncore: {tile_product_cycles: 1}\n"
      "firmware: {window_cycles: 0, gather_source_cycles: 0, dram_entry_cycles: 0, "
      "dram_request_cycles: 0, reorder_bytes_per_cycle: 28}\n" +
          changes + "\nfitted_kernels: {wormhole_b0: {nop: {math: {tiles: 1}}, exp: " + formula +
          ", add: " + formula + ", matmul: " + formula + "}}",
      "test.yaml"));
}

/// `length` ops in a row, each making `t` slices of 8x8 tiles in another blocking than the last.
Netlist chain(int length, int t, int microbatch = 8) {
  NetlistBuilder builder("wormhole_b0", microbatch);
  builder.input("op0", blocks({1, 1}, 8, t));
  for (int op = 1; op <= length; ++op) {
    Blocking blocking = blocks({1, 1}, 8, t);
    blocking.order = op % 2 == 0 ? UblockOrder::r : UblockOrder::c;
    builder.op("op" + std::to_string(op), OpKind::exp, {"op" + std::to_string(op - 1)}, blocking,
               {0, op});
  }
  builder.store("out");
  return builder.finish();
}

EpochEstimate first_epoch(const Netlist& netlist, const Platform& target,
                          Placement placement = Placement::as_written) {
  RouteCache cache;
  return estimate_epoch(resolve_epochs(netlist).front(), target, placement, cache);
}

TEST(Estimate, TheTotalIsSwitchPrologueFillAndAPeriodForEachInput) {
  const Platform target = with_kernels_of(1000);
  const Estimate result = estimate(chain(3, 1), target);
  const EpochEstimate& epoch = result.epochs.at(0);
  EXPECT_EQ(epoch.period, Cycles{64'000});
  EXPECT_EQ(epoch.limiter.kind, LimiterKind::kernel);
  EXPECT_EQ(epoch.limiter.text, "op1");
  EXPECT_EQ(epoch.cores, 3);
  EXPECT_EQ(epoch.prologue, Cycles{});
  // The first input passes through two more ops than a period accounts for.
  EXPECT_NEAR(epoch.fill.real(), 2 * 64'000, 4000);
  EXPECT_EQ(result.latency, target.epoch_switch + epoch.fill + epoch.period * 8);
  EXPECT_DOUBLE_EQ(result.cycles_per_sample, result.latency.real() / 8);
  EXPECT_DOUBLE_EQ(result.samples_per_second, 1e9 / result.cycles_per_sample);
}

TEST(Estimate, StreamingShortensTheFill) {
  const Platform target = with_kernels_of(1000);
  Netlist netlist = chain(3, 8);
  EXPECT_NEAR(first_epoch(netlist, target).fill.real(), 2 * 64'000, 4000);
  // Half of this buffer is a whole input, and nothing leaves before it is full.
  for (Op& op : netlist.graphs[0].ops) op.buf_size_mb = 16;
  EXPECT_NEAR(first_epoch(netlist, target).fill.real(), 2 * 8 * 64'000, 4000);
}

TEST(Estimate, AQueueInsideAnEpochHandsOnWholeEntries) {
  NetlistBuilder builder("wormhole_b0", 8);
  builder.input("in", blocks({1, 1}, 8, 4));
  builder.op("a", OpKind::exp, {"in"}, blocks({1, 1}, 8, 4));
  builder.store("between");
  builder.op("b", OpKind::exp, {"between"}, blocks({1, 1}, 8, 4), {0, 1});
  builder.store("out");
  EXPECT_NEAR(first_epoch(builder.finish(), with_kernels_of(1000)).fill.real(), 4 * 64'000, 4000);
}

TEST(Estimate, SharedDramChannelsSetThePeriodUnlessTheyCanBeLevelled) {
  const Platform target = with_kernels_of(1);
  Netlist netlist = chain(1, 1);
  netlist.queues[1].allocations = netlist.queues[0].allocations;
  const EpochEstimate shared = first_epoch(netlist, target);
  EXPECT_EQ(shared.limiter.text, "DRAM channel 0, bank 0 of chip 0");
  EXPECT_NEAR(shared.period.real(), 2 * 64 * kTile / 22.2, 1);
  const EpochEstimate ideal = first_epoch(netlist, target, Placement::ideal);
  EXPECT_EQ(ideal.limiter.kind, LimiterKind::dram_channel);
  EXPECT_NEAR(ideal.period.real(), 64 * kTile / 22.2, 1);
}

TEST(Estimate, PcieAndEthernetArePriced) {
  Netlist to_host = chain(1, 1);
  to_host.queues[1].memory = Memory::host;
  Netlist to_peer = chain(1, 1);
  to_peer.queues[1].device = 1;
  const Platform target = with_kernels_of(1, "host: {gb_per_s: 2}\nethernet: {link_gb_per_s: 4}");
  for (const Placement placement : {Placement::as_written, Placement::ideal}) {
    EXPECT_EQ(first_epoch(to_host, target, placement).limiter.kind, LimiterKind::pcie);
    EXPECT_EQ(first_epoch(to_host, target, placement).period.real(), 64 * kTile / 2);
    EXPECT_EQ(first_epoch(to_peer, target, placement).limiter.kind, LimiterKind::ethernet);
    EXPECT_EQ(first_epoch(to_peer, target, placement).period.real(), 64 * kTile / 4);
  }
}

TEST(Estimate, TheHostsOwnTransfersBoundTheWhole) {
  const Estimate result = estimate(chain(1, 1), with_kernels_of(1, "host: {gb_per_s: 0.5}"));
  EXPECT_EQ(result.host_limiter, "PCIe into chip 0");
  EXPECT_DOUBLE_EQ(result.cycles_per_sample, 64 * kTile / (0.5 * 0.86));
}

TEST(Estimate, AGatherIsSlowerThanADirectStream) {
  NetlistBuilder builder("wormhole_b0", 8);
  builder.input("in", blocks({2, 2}));
  builder.op("a", OpKind::exp, {"in"}, blocks({2, 2}));
  builder.op("b", OpKind::exp, {"a"}, blocks({1, 1}, 8), {0, 2});
  builder.store("out");
  const EpochEstimate epoch =
      first_epoch(builder.finish(),
                  with_kernels_of(1, "noc: {run_setup_cycles: 0, gather_bytes_per_cycle: 16}"));
  EXPECT_EQ(epoch.limiter.kind, LimiterKind::operand);
  EXPECT_EQ(epoch.limiter.text, "a -> b");
  EXPECT_EQ(epoch.period.real(), 64 * kTile / 16);
}

TEST(Estimate, AStreamedStackServesItsReadersCoresInTurn) {
  const auto period = [](int buf_size_mb) {
    NetlistBuilder builder("wormhole_b0", 8);
    builder.input("in", blocks({1, 1}, 4, 4));
    builder.op("a", OpKind::exp, {"in"}, blocks({1, 1}, 4, 4)).buf_size_mb = buf_size_mb;
    builder.op("b", OpKind::exp, {"a"}, blocks({4, 1}), {0, 1}).operands[0].tms = {Tm::vstack(4)};
    builder.store("out");
    const Platform target = with_kernels_of(1, "noc: {run_setup_cycles: 0}");
    return first_epoch(builder.finish(), target).ops[1].pace.real();
  };
  EXPECT_NEAR(period(8), 16 * kTile / 28, 1);
  EXPECT_NEAR(period(2), 4 * 16 * kTile / 28, 1);
}

TEST(Estimate, TurnsOverlapWhereACoreGathersFromOneProducerAfterAnother) {
  const auto period = [](int buf_size_mb, Extent ublock) {
    NetlistBuilder builder("wormhole_b0", 8);
    builder.input("in", blocks({1, 2}, 4, 4));
    builder.op("a", OpKind::exp, {"in"}, blocks({1, 2}, 4, 4)).buf_size_mb = buf_size_mb;
    const Blocking reader{{4, 1}, 1, Extent{4, 8} / ublock, ublock, UblockOrder::c};
    builder.op("b", OpKind::exp, {"a"}, reader, {0, 2}).operands[0].tms = {Tm::vstack(4)};
    builder.store("out");
    const Platform target = with_kernels_of(1, "noc: {run_setup_cycles: 0}");
    return first_epoch(builder.finish(), target).ops[1].pace.real();
  };
  // Four cores take turns, and each keeps either of two producers for half of its own.
  EXPECT_NEAR(period(2, {2, 2}), 2 * period(8, {2, 2}), 2);
  // A ublock across both keeps each from its first tile of 32 to its 28th.
  EXPECT_NEAR(period(2, {1, 8}), 4 * 28 / 32.0 * period(8, {1, 8}), 4);
}

TEST(Estimate, ReadersOfOneChannelDelayEachOthersFirstInput) {
  const auto fill = [](bool shared) {
    NetlistBuilder builder("wormhole_b0", 1);
    builder.input("left", blocks({1, 1}, 8));
    builder.input("right", blocks({1, 1}, 8));
    for (const int column : {0, 1}) {
      const std::string name = column == 0 ? "left" : "right";
      // A single step, which waits for its whole operand.
      Op& op = builder.matmul(name + "_op", {name, name}, blocks({1, 1}, 8), 8, {0, column});
      op.attributes.m_k = 1;
      op.attributes.u_kt = 8;
      builder.store(name + "_out");
    }
    Netlist netlist = builder.finish();
    if (shared) netlist.queues[1].allocations = netlist.queues[0].allocations;
    return first_epoch(netlist, with_kernels_of(1000, "dram: {channel_gb_per_s: 10}")).fill.real();
  };
  EXPECT_NEAR(fill(true) - fill(false), 2 * 64 * kTile / 10, 2000);
}

TEST(Estimate, AFlatQueueIsReadOneUblockRowAtATime) {
  const auto period = [](int ublock_cols) {
    const Blocking blocking{{1, 1}, 1, {1, 8 / ublock_cols}, {1, ublock_cols}};
    NetlistBuilder builder("wormhole_b0", 8);
    builder.input("in", blocking).layout = QueueLayout::flat;
    builder.op("a", OpKind::tilizer, {"in"}, blocking);
    builder.store("out");
    return first_epoch(builder.finish(), with_kernels_of(1)).ops[0].pace.real();
  };
  EXPECT_NEAR(period(1), (8 * 2048 / 28.0) + (32 * 8 * 66), 1);
  EXPECT_NEAR(period(4), (8 * 2048 / 28.0) + (32 * 2 * 66), 1);
}

TEST(Estimate, TransfersThatShareALinkAddUp) {
  NetlistBuilder builder("wormhole_b0", 8);
  builder.input("in", blocks({1, 4}));
  builder.op("a", OpKind::exp, {"in"}, blocks({1, 4}));
  builder.op("b", OpKind::exp, {"a"}, blocks({1, 4}), {0, 4});
  builder.store("out");
  const Netlist netlist = builder.finish();
  const Platform target = with_kernels_of(1, "dram: {channel_gb_per_s: 1000}");
  const EpochEstimate epoch = first_epoch(netlist, target);
  EXPECT_EQ(epoch.limiter.kind, LimiterKind::noc_link);
  EXPECT_GE(epoch.period.real(), 4 * 16 * kTile / 32);
  EXPECT_LT(first_epoch(netlist, target, Placement::ideal).period, epoch.period / 3);
}

TEST(Estimate, ResidentWeightsAreReadOnceAndOthersForEveryInput) {
  const Platform target = with_kernels_of(1);
  const auto priced = [&target](bool resident) {
    NetlistBuilder builder("wormhole_b0", 8);
    builder.input("in", {{1, 1}, 1, {1, 4}, {2, 2}});
    const Blocking weights = blocks({1, 1}, 8);
    static_cast<void>(resident ? builder.weight("w", weights) : builder.input("w", weights));
    builder.matmul("product", {"in", "w"}, {{1, 1}, 1, {1, 4}, {2, 2}}, 8);
    builder.store("out");
    return first_epoch(builder.finish(), target);
  };
  EXPECT_NEAR(priced(true).prologue.real(), target.dram.latency.real() + (64 * kTile / 22.2), 1);
  EXPECT_LT(priced(true).period.real(), 64 * kTile / 40);
  EXPECT_EQ(priced(false).prologue, Cycles{});
  EXPECT_NEAR(priced(false).period.real(), 64 * kTile / 22.2, 1);
}

TEST(Estimate, AnInnerLoopCountsForEachTurnAndTheOuterOneDoesNot) {
  NetlistBuilder builder("wormhole_b0", 8);
  builder.input("in", blocks({1, 1}));
  builder.op("a", OpKind::exp, {"in"}, blocks({1, 1}));
  builder.store("between");
  builder.next_epoch();
  builder.op("b", OpKind::exp, {"between"}, blocks({1, 1}));
  builder.store("out");
  Netlist netlist = builder.finish();
  netlist.programs = {{"run",
                       {{Loop{{.literal = 5}}},
                        {Loop{{.literal = 3}}},
                        {Execute{"epoch0"}},
                        {EndLoop{}},
                        {Execute{"epoch1"}},
                        {EndLoop{}}}}};
  const Estimate result = estimate(netlist, with_kernels_of(1000));
  EXPECT_EQ(result.latency, result.epochs[0].total() * 3 + result.epochs[1].total());
  EXPECT_DOUBLE_EQ(result.cycles_per_sample, result.latency.real() / 8);
}

TEST(KernelTime, FusedStepsTakeTheirMeasuredTimesUnlessATargetGivesDiscounts) {
  const Register dest{Register::Kind::dest};
  const Register first{Register::Kind::input, 0};
  const auto step = [](OpKind kind, Register from, Register to) {
    return SubOp{
        .kind = kind, .operands = {{from}}, .output = to, .mblock = {2, 2}, .ublock = {2, 2}};
  };
  const FusedOp fused{.schedules = {{step(OpKind::add, first, dest), step(OpKind::add, dest, dest),
                                     step(OpKind::exp, dest, {Register::Kind::output})}}};
  const Op op{.kind = OpKind::fused_op, .operands = {{}}, .blocking = blocks({1, 1})};
  Platform measured = with_kernels_of(100);
  measured.fused_step = {.ublock = 190, .tile = 5, .kib = 32};
  EXPECT_EQ(kernel_cycles({&op, &fused}, measured), Cycles{(2 * ((4 * 190) + (16 * 70))) + 1600});
  EXPECT_EQ(kernel_cycles({&op, &fused}, with_kernels_of(100, "kernels: {fused_dest_once: 0.5}")),
            Cycles{16 * (50 + 20 + 100)});
  EXPECT_EQ(
      kernel_cycles({&op, &fused},
                    with_kernels_of(100, "kernels: {fused_dest_once: 1, fused_dest_twice: 1}")),
      Cycles{16 * 300});
}

TEST(KernelTime, NothingThatAnOpDoesIsFree) {
  for (const std::string& arch : test::tested_archs()) {
    const Platform target = load_platform(arch);
    const auto cycles = [&](const ChipOp& kind, const Attributes& attributes) {
      const Op op{
          .kind = kind, .operands = {{}, {}}, .attributes = attributes, .blocking = blocks({1, 1})};
      return kernel_cycles({&op}, target);
    };
    const Cycles plain = cycles(OpKind::matmul, {.m_k = 2, .u_kt = 4});
    EXPECT_GT(cycles(chip::Matmul{{.bias = true}}, {.m_k = 2, .u_kt = 4}), plain);
    EXPECT_GT(cycles(chip::Matmul{{.sfpu_op = OpKind::gelu}}, {.m_k = 2, .u_kt = 4}),
              plain + Cycles{16 * 200});
    EXPECT_GT(cycles(chip::Matmul{{.accumulate = true, .z = 3}}, {.m_k = 2, .u_kt = 4}), plain * 3);
    // A reduce works through its input, however small its output is.
    EXPECT_GT(cycles(OpKind::reduce, {.m_k = 10, .u_kt = 2}),
              cycles(OpKind::reduce, {.m_k = 1, .u_kt = 2}) * 7);
    const SparseLoad light{.strips = 1, .ublocks = 1, .tiles = 1};
    const SparseLoad heavy{.strips = 8, .ublocks = 16, .tiles = 100};
    const auto sparse = [&](const SparseLoad* load) {
      chip::SparseMatmul kind;
      if (load != nullptr) kind.load = std::make_shared<SparseLoad>(*load);
      return cycles(kind, {.m_k = 8, .u_kt = 4});
    };
    EXPECT_LT(sparse(&light), sparse(nullptr));
    EXPECT_GT(sparse(&heavy), sparse(nullptr));
  }
}

}  // namespace
}  // namespace tw
