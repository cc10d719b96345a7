// One change to a legal netlist for each rule. tests/netlist/routing has the routing rules.

#include <gtest/gtest.h>

#include <algorithm>

#include "backends/platform.h"
#include "helpers/environment.h"
#include "helpers/small_netlist.h"
#include "netlist/io/reader.h"
#include "netlist/rules/check.h"
#include "netlist/rules/op_rules.h"

namespace tw {
namespace {

using enum DataFormat;
using Kind = Register::Kind;

/// A netlist to change, with its parts at hand by name.
struct Draft {
  Netlist netlist;

  Op& op(std::string_view name) {
    for (OpGraph& graph : netlist.graphs) {
      const auto found = std::ranges::find(graph.ops, name, &Op::name);
      if (found != graph.ops.end()) return *found;
    }
    fail_internally("no such op");
  }
  Attributes& attributes(std::string_view name) { return op(name).attributes; }
  Tms& tms(std::string_view name, int operand = 0) { return op(name).operands[operand].tms; }
  Queue& queue(std::string_view name) {
    return *std::ranges::find(netlist.queues, name, &Queue::name);
  }
  Bytes& address(std::string_view name) { return queue(name).allocations[0].address; }
  SubOp& step(int index) { return netlist.fused_ops[0].schedules[0][index]; }
  /// Puts further steps into the middle of the fused op, until it has `count`.
  void lengthen_gate(std::size_t count) {
    std::vector<SubOp>& steps = netlist.fused_ops[0].schedules[0];
    SubOp more = steps[1];
    more.operands[0].source = {Kind::dest};
    while (steps.size() < count) {
      more.name = "more" + std::to_string(steps.size());
      steps.insert(steps.begin() + 2, more);
    }
  }
  std::vector<Instruction>& program() { return netlist.programs[0].instructions; }
  template <class Action>
  Action& at(int index) {
    return std::get<Action>(program()[index].action);
  }
  /// Both seeds have an `execute` as their fourth instruction.
  std::vector<QueueSetting>& settings() { return at<Execute>(3).settings; }
};

struct Case {
  const char* rule;
  void (*change)(Draft&);
};

ProgramValue number(int value) { return {.literal = value}; }

// clang-format off
const std::vector<Case> kOnEveryChip{
    {"section-empty", [](Draft& d) { d.netlist.programs.clear(); }},
    {"arch-mismatch", [](Draft& d) { d.netlist.archs = {"blackhole"}; }},
    {"duplicate-name", [](Draft& d) { d.netlist.queues.push_back(d.queue("a")); }},
    {"duplicate-name", [](Draft& d) { d.queue("out").name = "sum"; }},
    {"graph-name", [](Draft& d) { d.netlist.graphs[0].name = d.at<Execute>(3).graph = "g"; }},
    {"unknown-reference", [](Draft& d) { d.op("sum").operands[1].name = "nobody"; }},
    {"unknown-reference", [](Draft& d) { d.queue("out").input = "nobody"; }},
    {"op-cycle", [](Draft& d) { d.op("sum").operands[0].name = "gate"; }},
    {"output-unused", [](Draft& d) { d.queue("out").input = "gate"; }},
    {"size-not-positive", [](Draft& d) { d.op("sum").blocking.ublock.cols = 0; }},
    {"size-not-positive", [](Draft& d) { d.queue("a").entries = -1; }},
    {"too-large", [](Draft& d) { d.attributes("product").m_k = d.attributes("product").u_kt = 1 << 20; }},
    {"device-missing", [](Draft& d) { d.netlist.graphs[0].device = 5; }},
    {"grid-off-chip", [](Draft& d) { d.op("sum").location.row = 10; }},
    {"grid-overlap", [](Draft& d) { d.op("sum").location = d.op("copy").location; }},
    {"cross-graph-edge", [](Draft& d) {
       const Op copy = d.op("copy");
       d.netlist.graphs[0].ops.pop_back();
       d.netlist.graphs.push_back({.name = "later", .input_count = 2, .ops = {copy}}); }},
    {"forked-dram-input", [](Draft& d) { d.op("sum").forked_dram_inputs = {{"a", "product"}}; }},
    {"operand-count", [](Draft& d) { d.op("product").kind.product()->bias = true; }},
    {"missing-attribute", [](Draft& d) { d.attributes("product").m_k = 0; }},
    {"attribute-value", [](Draft& d) { d.op("product").kind.product()->sfpu_op = OpKind::exp; }},
    {"op-retired", [](Draft& d) { d.op("copy").kind = OpKind::buffer; }},
    {"ublock-too-large", [](Draft& d) { d.op("copy").blocking.ublock = {3, 3}; }},
    {"ublock-order", [](Draft& d) { d.op("product").blocking.order = UblockOrder::c; }},
    {"shape-mismatch", [](Draft& d) { d.attributes("product").u_kt = 1; }},
    {"shape-mismatch", [](Draft& d) { d.queue("out").blocking.t = 2; }},
    {"format-mismatch", [](Draft& d) { d.queue("b").format = Bfp8_b; }},
    {"tm-shape", [](Draft& d) { d.tms("copy") = {Tm::hslice(3)}; }},
    {"tm-placement", [](Draft& d) { d.tms("copy") = {Tm::pad({1, 1}), Tm::transpose()}; }},
    {"tm-placement", [](Draft& d) { d.queue("out").input_tms = {Tm::transpose()}; }},
    {"transpose-placement", [](Draft& d) { d.tms("sum", 1) = {Tm::transpose()}; }},
    {"kernel-broadcast-tm", [](Draft& d) { d.op("sum").operands[1].kernel_broadcast = 1; }},
    {"untilize-op", [](Draft& d) { d.op("copy").untilize_output = true; d.op("copy").out_format = Bfp8_b; }},
    {"untilize-output", [](Draft& d) { d.op("sum").untilize_output = true; }},
    {"flat-input", [](Draft& d) { d.op("copy").kind = OpKind::tilizer; }},
    {"tilizer-blocking", [](Draft& d) { d.op("copy").kind = OpKind::tilizer; d.tms("copy") = {Tm::hslice(1)}; }},
    {"exponent-mix", [](Draft& d) { d.queue("b").format = d.op("sum").operands[1].format = Float16; }},
    {"partial-sum-format", [](Draft& d) { d.attributes("product") = {.m_k = 2, .u_kt = 1}; d.op("product").intermed_format = Bfp4_b; }},
    {"integer-format", [](Draft& d) { d.op("copy").operands[0].format = Int8; }},
    {"quantization-format", [](Draft& d) { d.op("sum").kind = OpKind::quantization; }},
    {"topk-format", [](Draft& d) {
       d.op("sum").kind = chip::Topk{4, chip::TopkSort::argmax};
       d.attributes("sum") = {.m_k = 1, .u_kt = 2};
       d.op("sum").out_format = Float32; }},
    {"splice-format", [](Draft& d) {
       d.op("sum").kind = OpKind::splice;
       d.op("sum").kind.get<chip::Splice>().turns = {{0, 1, 1}, {0, 1, 1}};
       d.op("sum").operands[1].format = Bfp8_b; }},
    {"fused-step", [](Draft& d) { d.step(0).kind = OpKind::embedding; }},
    {"fused-step-name", [](Draft& d) { d.step(1).name = d.step(0).name; }},
    {"fused-intermediates", [](Draft& d) { d.netlist.fused_ops[0].intermediates = 9; }},
    {"fused-unwritten", [](Draft& d) { d.step(0).output = {Kind::dest}; }},
    {"fused-pop", [](Draft& d) { d.step(2).pop.clear(); }},
    {"fused-dest", [](Draft& d) { d.step(2).operands[0].source = {Kind::input}; }},
    {"fused-dest-use", [](Draft& d) { d.step(2).kind = OpKind::maximum; }},
    {"fused-shape", [](Draft& d) { d.step(0).mblock = {2, 1}; d.step(0).ublock = {1, 2}; }},
    {"fused-broadcast", [](Draft& d) { d.step(2).operands[0].tms = {Tm::tile_broadcast(Axis::r)}; }},
    {"fused-integer", [](Draft& d) { d.step(2).kind = OpKind::requantization; }},
    {"fused-schedule", [](Draft& d) {
       d.step(0).kind = OpKind::reduce;
       d.step(0).attributes = {.m_k = 1, .u_kt = 2}; }},
    {"allocation-count", [](Draft& d) { d.queue("a").allocations.clear(); }},
    {"channel-missing", [](Draft& d) { d.queue("a").allocations[0].channel = 8; }},
    {"address-alignment", [](Draft& d) { d.address("a") += Bytes{16}; }},
    {"dram-reserved", [](Draft& d) { d.address("a") = Bytes{0x1000}; }},
    {"dram-range", [](Draft& d) { d.queue("a").entries = 1 << 20; }},
    {"host-range", [](Draft& d) { d.queue("a").memory = Memory::host; d.address("a") = Bytes{0x3fffff00}; }},
    {"pointer-range", [](Draft& d) { d.queue("a").entries = 32'770; }},
    {"fused-code-size", [](Draft& d) { d.lengthen_gate(56); }},
    // The last 32 bytes of `a`, which holds a header and 8 tiles.
    {"queue-overlap", [](Draft& d) { d.queue("b").allocations = {{0, d.address("a") + Bytes{2080} * 8}}; }},
    {"param-position", [](Draft& d) { std::swap(d.program()[0], d.program()[1]); }},
    {"variable", [](Draft& d) { d.at<Declare>(1).variables.push_back({"$p_loops"}); }},
    {"variable", [](Draft& d) { d.at<Assign>(4).arguments[1] = number(0); }},
    {"variable-undeclared", [](Draft& d) { d.settings()[0].rd_ptr_local = {"$other"}; }},
    {"constant-changed", [](Draft& d) { d.at<Assign>(4) = {"$c_one", Assign::Operation::set, {number(2)}}; }},
    {"loop", [](Draft& d) { d.program().pop_back(); }},
    {"loop", [](Draft& d) { d.at<Loop>(2).count = number(0); }},
    {"program-length", [](Draft& d) { d.at<Loop>(2).count = number(2'000'000'000); }},
    {"stray-setting", [](Draft& d) { d.settings().push_back(d.settings()[0]); }},
    {"missing-setting", [](Draft& d) { d.settings().pop_back(); }},
    {"queue-pointers", [](Draft& d) { d.settings()[0].wr_ptr_global = number(0); }},
    {"queue-entries", [](Draft& d) { d.queue("a").entries = 3; }},
    {"prologue-setting", [](Draft& d) { d.settings()[0].zero = number(1); }},
    {"prologue-setting", [](Draft& d) { d.settings()[1].prologue = {"$p_loops"}; }},
};

const std::vector<Case> kOnGrayskull{
    {"feature-missing", [](Draft& d) { d.op("sum").acc_format = Float32; }},
    {"transpose-placement", [](Draft& d) { d.tms("sum") = {Tm::transpose()}; }},
    {"fused-dest-use", [](Draft& d) { std::swap(d.step(2).operands[0], d.step(2).operands[1]); }},
    {"remote-queue", [](Draft& d) { d.queue("a").device = 1; }},
    {"remote-queue", [](Draft& d) { d.queue("out").device = 1; }},
    {"device-gap", [](Draft& d) { d.queue("out").device = 2; }},
};

const std::vector<Case> kOnVariedWormhole{
    {"embedding-blocking", [](Draft& d) { d.op("look").kind.get<chip::Embedding>().num_indices = 64; }},
    {"sparse-matmul", [](Draft& d) { d.op("pick").operands[2].format = Float16_b; }},
    {"sparse-bits", [](Draft& d) { d.op("pick").kind.get<chip::SparseMatmul>().sparse_tile_ptr_bits = 16; }},
    {"depthwise-u-kt", [](Draft& d) { d.attributes("filter").u_kt = 2; }},
    {"kernel-broadcast-multiple", [](Draft& d) {
       d.op("filter").blocking.ublock.cols = 2;
       d.op("filter").operands[1].kernel_broadcast = 3; }},
    {"splice-steps", [](Draft& d) { d.op("cut").kind.get<chip::Splice>().turns[0].stride = 1; }},
    {"reduce-type", [](Draft& d) { d.op("largest").kind.get<chip::Reduce>().type = chip::ReduceKind::sum; }},
    {"reduce-format", [](Draft& d) { d.op("largest").acc_format = Float32; d.op("largest").operands[0].format = Float16; }},
    {"l1-acc-format", [](Draft& d) { d.op("pick").kind.product()->l1_acc = true; d.op("pick").intermed_format = Bfp8_b; }},
    {"stochastic-format", [](Draft& d) { d.attributes("leak").stoch_rnd_mode = StochasticRounding::fpu; d.op("leak").acc_format = Float32; }},
    {"tile-size", [](Draft& d) { d.op("leak").tile = d.queue("result").tile = {32, 16}; }},
    {"gradient-op", [](Draft& d) { d.op("learn").intermed_format = Float32; }},
    {"gradient-output", [](Draft& d) { d.queue("gradient").kind = QueueKind::queue; }},
    {"dram-port", [](Draft& d) { d.queue("picks").read_ports = {3}; }},
    {"alias", [](Draft& d) { d.queue("view").entries = 2; }},
    {"alias-race", [](Draft& d) {
       d.op("leak").operands[0].name = "view";
       d.settings().push_back({.queue = "view", .rd_ptr_global = number(0), .wr_ptr_global = number(0)}); }},
    {"input-count-mismatch", [](Draft& d) { d.op("leak").operands[0].name = "taps"; d.netlist.graphs[1].input_count = 1; }},
    {"dynamic-queue", [](Draft& d) { std::swap(d.program()[3], d.program()[4]); }},
    {"queue-overlap", [](Draft& d) { d.queue("between").allocations = d.queue("taps").allocations; }},
};
// clang-format on

void expect_each_breaks_its_rule(const std::string& seed, const std::string& arch,
                                 const std::vector<Case>& cases) {
  const Platform target = platform_of(with_at_least_chips(load_target(arch), 3));
  const Netlist legal = read_netlist("tests/fuzz/seeds/netlist/" + seed);
  for (const Problem& problem : check(legal, target)) ADD_FAILURE() << describe(problem);
  for (const auto& [rule, change] : cases) {
    Draft draft{legal};
    change(draft);
    const Problems problems = check(draft.netlist, target);
    EXPECT_GT(std::ranges::count(problems, rule, &Problem::rule), 0) << rule << " on " << arch;
  }
}

bool is_tested(const std::string& arch) {
  return std::ranges::count(test::tested_archs(), arch) > 0;
}

TEST(Rules, HoldOnEveryChip) {
  for (const std::string& arch : test::tested_archs()) {
    expect_each_breaks_its_rule("small.yaml", arch, kOnEveryChip);
  }
}

TEST(Rules, GrayskullLacksWhatWormholeHas) {
  if (!is_tested("grayskull")) GTEST_SKIP() << "grayskull is not being tested";
  expect_each_breaks_its_rule("small.yaml", "grayskull", kOnGrayskull);
  const Platform wormhole = platform_of(with_at_least_chips(load_target("wormhole_b0"), 3));
  for (const auto& [rule, change] : kOnGrayskull) {
    Draft draft{parse_netlist(test::small_netlist())};
    change(draft);
    EXPECT_EQ(check(draft.netlist, wormhole), Problems{}) << rule;
  }
}

TEST(Rules, HoldForTheRarerOps) {
  if (!is_tested("wormhole_b0")) GTEST_SKIP() << "wormhole_b0 is not being tested";
  expect_each_breaks_its_rule("varied.yaml", "wormhole_b0", kOnVariedWormhole);
}

TEST(Rules, QueuesMayTouch) {
  Draft draft{parse_netlist(test::small_netlist())};
  draft.queue("b").allocations = {{0, draft.address("a") + Bytes{32 + (8 * 2080)}}};
  EXPECT_EQ(check(draft.netlist, load_platform("grayskull")), Problems{});
}

std::vector<std::string> broken_rules(const Draft& draft, const char* target) {
  std::vector<std::string> rules;
  for (const Problem& problem : check(draft.netlist, load_platform(target)))
    rules.push_back(problem.rule);
  return rules;
}

using RuleIds = std::vector<std::string>;

TEST(RuntimeRules, TheirLimitsMayBeReached) {
  Draft draft{parse_netlist(test::small_netlist())};
  draft.queue("a").entries = 32'768;
  draft.lengthen_gate(55);
  EXPECT_EQ(broken_rules(draft, "wormhole_b0"), RuleIds{});
}

TEST(RuntimeRules, OnlyTheLastHostChannelEndsAt768MiB) {
  Draft draft{parse_netlist(test::small_netlist())};
  Queue& out = draft.queue("out");
  out.memory = Memory::host;
  const Bytes last = Bytes{0x3000'0000} - buffer_bytes(out, false);
  out.allocations = {{3, last}};
  EXPECT_EQ(broken_rules(draft, "wormhole_b0"), RuleIds{});
  out.allocations = {{3, last + Bytes{32}}};
  EXPECT_EQ(broken_rules(draft, "wormhole_b0"), RuleIds{"host-range"});
  out.allocations = {{2, last + Bytes{32}}};
  EXPECT_EQ(broken_rules(draft, "wormhole_b0"), RuleIds{});
}

TEST(RuntimeRules, ALargerOverlayReservesDramForEveryCoreOfAChannel) {
  const Platform target = load_platform("grayskull");
  const std::int64_t cores = (target.chips[0].dram_reserved[0].count - 0x80'0000) / 4'055'040;
  Draft draft{parse_netlist(test::small_netlist())};
  draft.address("a") = target.chips[0].dram_reserved[0] + Bytes{(cores * 32 * 8192) - 32};
  EXPECT_EQ(broken_rules(draft, "grayskull"), RuleIds{});
  draft.op("sum").overlay_size = target.core.overlay_bytes + Bytes{8192};
  EXPECT_EQ(broken_rules(draft, "grayskull"), RuleIds{"dram-reserved"});
  draft.address("a") += Bytes{32};
  EXPECT_EQ(broken_rules(draft, "grayskull"), RuleIds{});
}

/// Plays the loops that the backend writes for a fused step on the vector unit.
bool reads_the_right_tiles(const Blocking& op, int period) {
  const auto [height, width] = op.mblock;
  std::int64_t wanted = 0;
  for (int t = 0; t < op.t; ++t) {
    for (int block = 0; block < height * width; ++block, wanted += op.ublock.area()) {
      const std::int64_t read = ((block / width * height) + (block % width)) * op.ublock.area();
      if (read % period != wanted % period) return false;
    }
  }
  return true;
}

TEST(RuntimeRules, AFusedMaximumIsReportedExactlyWhenItMisreadsABroadcast) {
  const Platform target = load_platform("wormhole_b0");
  int misread = 0;
  for (int shape = 0; shape < 2 * 4 * 4; ++shape) {
    for (int period = 1; period <= 8; ++period) {
      Op op{.name = "larger",
            .kind = chip::Fused{0},
            .operands = {{"x"}, {"vector"}},

            .blocking = {{1, 1}, 1 + (shape / 16), {1 + (shape / 4 % 4), 1 + (shape % 4)}, {1, 2}}};
      op.operands[1].kernel_broadcast = period;
      const SubOp step{.name = "step",
                       .kind = OpKind::maximum,
                       .operands = {{{Kind::input, 0}}, {{Kind::input, 1}}},
                       .output = {Kind::output},
                       .mblock = op.blocking.mblock,
                       .ublock = op.blocking.ublock};
      const FusedOp fused{.inputs = 2, .schedules = {{step}}};
      const auto reports = std::ranges::count(op_problems({.op = &op, .fused = &fused}, target),
                                              "fused-kernel-broadcast", &Problem::rule);
      EXPECT_EQ(reports == 0, reads_the_right_tiles(op.blocking, period)) << shape << " " << period;
      misread += static_cast<int>(reports);
    }
  }
  EXPECT_GT(misread, 0);
}

TEST(Rules, UnrelatedProblemsAreAllListedInLineOrder) {
  Draft draft{parse_netlist(test::small_netlist())};
  draft.op("copy").operands[0].buffer_tiles = 1000;
  draft.op("sum").location.col = 12;
  draft.address("b") = Bytes{0};
  std::vector<std::string> found;
  for (const Problem& problem : check(draft.netlist, load_platform("grayskull"))) {
    found.push_back(std::to_string(problem.line) + " " + problem.subject + " " + problem.rule);
  }
  EXPECT_EQ(found, (std::vector<std::string>{"6 b dram-reserved", "13 sum grid-off-chip",
                                             "15 copy l1-overflow"}));
}

TEST(Rules, AMessageGivesTheCauseInNumbers) {
  Draft draft{parse_netlist(test::small_netlist())};
  draft.tms("sum", 1) = {Tm::hslice(2)};
  const Problems problems = check(draft.netlist, load_platform("grayskull"));
  ASSERT_EQ(problems.size(), 1);
  EXPECT_EQ(describe(problems[0]),
            "error[shape-mismatch]: sum\n"
            "  it takes input 1 as [t 1, 2x2] tiles, and b gives [t 2, 2x1] after the TMs");
}

}  // namespace
}  // namespace tw
