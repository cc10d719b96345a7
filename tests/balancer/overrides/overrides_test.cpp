#include "balancer/overrides.h"

#include <gtest/gtest.h>

#include "helpers/dataflow_builder.h"
#include "support/error.h"

namespace tw {
namespace {

Overrides parse(std::string_view text) { return parse_overrides(text, "pins.yaml"); }

template <class Failure, class Action>
Problems problems_of(const Action& action) {
  try {
    (void)action();
  } catch (const Failure& failure) {
    return failure.problems();
  }
  return {};
}

TEST(ReadOverrides, TakesEverySetting) {
  const Overrides overrides = parse(R"(
format_version: 1
ops:
  "*/query/MatMul": {grid: [2, 4], mblock: [3, 1], ublock: 2x4, u_kt: 8, streaming: {c: 4},
                     place: [0, 5], grid_transpose: true,
                     format: Bfp8_b, weight_format: Bfp4_b, fidelity: HiFi2}
epoch_breaks: [ff1]
buffers:
  - {from: a, to: b, operand: 1, kind: nop, count: 3}
)");
  ASSERT_EQ(overrides.ops.size(), 1);
  EXPECT_EQ(overrides.ops[0].pins, (OpPins{Extent{2, 4}, Extent{3, 1}, Extent{2, 4}, 8,
                                           Streaming{Axis::c, 4}, Spot{{0, 5}, true}}));
  EXPECT_EQ(overrides.ops[0].precision,
            (PrecisionPins{DataFormat::Bfp8_b, DataFormat::Bfp4_b, Fidelity::HiFi2}));
  EXPECT_EQ(overrides.epoch_breaks, (std::vector<Overrides::EpochBreak>{{"ff1", 7}}));
  EXPECT_EQ(overrides.buffers,
            (std::vector<Overrides::Buffer>{
                {"a", "b", 1, {BufferKind::nops, 3, 0, BufferReason::user}, 9}}));
}

TEST(ReadOverrides, FilesAsPeopleSaveThemReadAlike) {
  EXPECT_EQ(parse("\xEF\xBB\xBFops:  # pins\r\n  a: {grid: ['2', \"4\"], format: bfp8_B}  \r\n"
                  "buffers:\r\n  - {from: a, to: b, kind: QUEUE}\r\n"),
            parse("ops:\n  a: {grid: [2, 4], format: Bfp8_b}\n"
                  "buffers:\n  - {from: a, to: b, kind: queue}\n"));
  EXPECT_EQ(parse("# nothing yet\n"), parse("ops:\nbuffers: []\n"));
}

TEST(ReadOverrides, ListsEveryMistakeWithItsLine) {
  const Problems problems = problems_of<BadInput>([] {
    return parse(R"(epoch_break: [a]
ops:
  a: {gird: [1, 1]}
  b: {grid: [0, 1]}
  c: {format: Int8}
  d: {streaming: 4}
  e: [1, 1]
buffers:
  - {from: a, to: b}
  - {from: a, to: b, kind: nop, count: 99999999999}
)");
  });
  std::vector<int> lines;
  for (const Problem& problem : problems) lines.push_back(problem.line);
  ASSERT_EQ(lines, (std::vector<int>{1, 3, 4, 5, 6, 7, 9, 10}));
  EXPECT_NE(problems[0].remedy.find("epoch_breaks"), std::string::npos);
  EXPECT_NE(problems[1].remedy.find("grid"), std::string::npos);
}

TEST(ReadOverrides, RefusesANewerVersionAlone) {
  const Problems problems = problems_of<BadInput>([] { return parse("format_version: 2\nx: 1"); });
  ASSERT_EQ(problems.size(), 1);
  EXPECT_NE(problems[0].message.find("newer"), std::string::npos);
}

/// A projection, a norm that became two ops, and a residual around the norm.
class ResolveOverrides : public testing::Test {
 protected:
  ResolveOverrides() {
    build_.dataflow.nodes[query_].source_name = "/l0/query/MatMul";
    build_.dataflow.nodes[peak_].source_name = "/l0/norm";
    build_.dataflow.nodes[norm_].source_name = "/l0/norm";
  }
  [[nodiscard]] Pins resolve(std::string_view text) const {
    return resolve_overrides(parse(text), build_.dataflow);
  }

  test::DataflowBuilder build_;
  NodeId x_ = build_.input("x", {1, 2, 2});
  NodeId w_ = build_.input("w", {1, 2, 2}, true);
  NodeId query_ = build_.op("_l0_query_MatMul", OpKind::matmul, {{x_}, {w_}});
  NodeId peak_ = build_.op("_l0_norm.peak", OpKind::exp, {{query_}});
  NodeId norm_ = build_.op("_l0_norm", OpKind::subtract, {{query_}, {peak_}});
  NodeId sum_ = build_.op("sum[0]", OpKind::add, {{norm_}, {query_}});
};

TEST_F(ResolveOverrides, TakesEitherSpellingAndGlobs) {
  for (const std::string name : {"/l0/query/MatMul", "_l0_query_MatMul", "*/query/*", "*Mat?ul"}) {
    EXPECT_EQ(resolve("ops: {'" + name + "': {grid: [2, 1]}}").ops,
              (std::map<NodeId, OpPins>{{query_, {.grid = Extent{2, 1}}}}))
        << name;
  }
  EXPECT_EQ(resolve("epoch_breaks: [/l0/norm, 'sum[0]']").epoch_breaks, (std::set{norm_, sum_}));
}

TEST_F(ResolveOverrides, ALaterEntryWinsSettingBySetting) {
  const Pins pins = resolve("ops: {'*': {grid: [1, 1], u_kt: 2}, '*MatMul': {grid: [2, 2]}}");
  EXPECT_EQ(pins.ops.at(query_), (OpPins{.grid = Extent{2, 2}, .u_kt = 2}));
  EXPECT_EQ(pins.ops.at(sum_), (OpPins{.grid = Extent{1, 1}, .u_kt = 2}));
}

TEST_F(ResolveOverrides, AQueueUpToAnInsertedNopReplacesItInEitherOrder) {
  const std::string nop = "  - {from: /l0/query/MatMul, to: 'sum[0]', kind: nop, count: 2}\n";
  const std::string queue =
      "  - {from: _l0_query_MatMul, to: 'buffer_0__l0_query_MatMul_sum[0]', kind: queue}\n";
  const EdgeBuffers expected{{{query_, sum_, 1}, {BufferKind::queue, 1, 0, BufferReason::user}}};
  EXPECT_EQ(resolve("buffers:\n" + nop + queue).buffers, expected);
  EXPECT_EQ(resolve("buffers:\n" + queue + nop + nop).buffers, expected);
}

TEST_F(ResolveOverrides, PrecisionCoversEveryOpOfAModelNode) {
  Problems warnings;
  const Dataflow pinned =
      with_pinned_precision(build_.dataflow,
                            parse("ops: {/l0/norm: {format: Bfp8_b}, "
                                  "'*MatMul': {fidelity: LoFi, weight_format: Bfp4_b}}"),
                            true, warnings);
  EXPECT_EQ(pinned.nodes[peak_].format, DataFormat::Bfp8_b);
  EXPECT_EQ(pinned.nodes[norm_].format, DataFormat::Bfp8_b);
  EXPECT_EQ(pinned.nodes[query_].format, DataFormat::Float16_b);
  EXPECT_EQ(pinned.nodes[query_].compute()->fidelity, Fidelity::LoFi);
  EXPECT_EQ(pinned.nodes[w_].format, DataFormat::Bfp4_b);
}

TEST_F(ResolveOverrides, ListsEveryNameThatMatchesNothingWithAHint) {
  const Problems problems = problems_of<Refusal>([&] {
    return resolve(R"(ops: {'*/qeury/MatMul': {format: Bfp8_b}}
epoch_breaks: [_l0_nrom]
buffers:
  - {from: 'sum[0]', to: _l0_query_MatMul, kind: nop}
  - {from: x, to: _l0_query_MatMul, kind: nop}
)");
  });
  ASSERT_EQ(problems.size(), 4);
  EXPECT_EQ(problems[0].remedy, "did you mean /l0/query/MatMul?");
  EXPECT_EQ(problems[1].remedy, "did you mean _l0_norm?");
  EXPECT_EQ(problems[2].remedy, "_l0_query_MatMul reads x as operand 0, w as operand 1");
  EXPECT_EQ(problems[3].line, 5);
}

}  // namespace
}  // namespace tw
