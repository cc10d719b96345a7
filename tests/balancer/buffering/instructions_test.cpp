#include "balancer/buffering/instructions.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "balancer/buffering/notes.h"
#include "helpers/dataflow_builder.h"
#include "support/rng.h"

namespace tw {
namespace {

using Instructions = std::vector<std::pair<EdgeKey, EdgeBuffer>>;

EdgeBuffers merged(const Instructions& instructions, EdgeBuffers buffers = {}) {
  for (const auto& [edge, buffer] : instructions) merge_buffer(buffers, edge, buffer);
  return buffers;
}

Instructions random_instructions(Rng& rng) {
  Instructions instructions;
  for (int count = rng.between(1, 12); count > 0; --count) {
    instructions.push_back({{rng.below(2), 2, rng.below(2)},
                            {static_cast<BufferKind>(rng.below(3)), rng.below(4), rng.below(3) * 8,
                             static_cast<BufferReason>(rng.below(5))}});
  }
  return instructions;
}

TEST(Merge, OrderRepetitionAndGroupingChangeNothing) {
  for (int seed = 0; seed < 500; ++seed) {
    Rng rng(seed);
    const Instructions original = random_instructions(rng);
    Instructions shuffled = original;
    for (int repeats = rng.below(8); repeats > 0; --repeats) shuffled.push_back(rng.pick(original));
    for (int last = static_cast<int>(shuffled.size()) - 1; last > 0; --last) {
      std::swap(shuffled[last], shuffled[rng.below(last + 1)]);
    }
    EXPECT_EQ(merged(shuffled), merged(original)) << seed;

    const auto cut = shuffled.begin() + rng.below(static_cast<int>(shuffled.size()));
    const EdgeBuffers tail = merged({cut, shuffled.end()});
    EXPECT_EQ(merged({tail.begin(), tail.end()}, merged({shuffled.begin(), cut})), merged(original))
        << seed;
  }
}

TEST(Merge, AnyQueueOutranksAnyNopsAndLongerChainsOutrankShorter) {
  const EdgeKey edge{0, 1, 0};
  const EdgeBuffer queue{BufferKind::queue, 1};
  const EdgeBuffer chain{BufferKind::nops, 9};
  EXPECT_EQ(merged({{edge, chain}, {edge, queue}}).at(edge), queue);
  EXPECT_EQ(merged({{edge, chain}, {edge, {BufferKind::nops, 2, 500}}}).at(edge), chain);
}

/// Op `1` feeds operand 1 of op `2`, and both operands of `square`.
class NopNames : public testing::Test {
 protected:
  test::DataflowBuilder build_;
  NodeId a_ = build_.op("1", OpKind::exp, {{build_.input("x", {1, 2, 2})}});
  NodeId square_ = build_.op("square", OpKind::multiply, {{a_}, {a_}});
  NodeId b_ = build_.op("2", OpKind::add, {{square_}, {a_}});
  EpochPlan plan_{.ops = {{a_}, {square_}, {b_}}};

  [[nodiscard]] EdgeEnd nop(std::string_view name) const {
    return {.nop_edges = edges_through_nop(name, build_.dataflow, plan_)};
  }
  [[nodiscard]] std::vector<EdgeKey> between(const EdgeEnd& from, const EdgeEnd& to) const {
    return edges_between(from, to, build_.dataflow);
  }
};

TEST_F(NopNames, EveryHopOfAChainIsTheOriginalEdge) {
  const std::vector<EdgeKey> original{{a_, b_, 1}};
  EXPECT_EQ(between({{a_}}, nop("buffer_0_1_2")), original);
  EXPECT_EQ(between(nop("buffer_0_1_2"), nop("buffer_1_1_2")), original);
  EXPECT_EQ(between(nop("buffer_12_1_2"), {{b_}}), original);
}

TEST_F(NopNames, TwoEdgesBetweenTheSameOpsStayApart) {
  EXPECT_EQ(between({{a_}}, nop("buffer_0_1_square")), (std::vector<EdgeKey>{{a_, square_, 0}}));
  EXPECT_EQ(between({{a_}}, nop("buffer_0_1_square_1")), (std::vector<EdgeKey>{{a_, square_, 1}}));
}

TEST_F(NopNames, ASharedNopStandsForAllItsReaders) {
  plan_.fan_out_branch = {{{a_, square_, 1}, 0}, {{a_, b_, 1}, 0}};
  EXPECT_EQ(between({{a_}}, nop("fan_out_0_1")),
            (std::vector<EdgeKey>{{a_, square_, 1}, {a_, b_, 1}}));
  EXPECT_EQ(between(nop("fan_out_0_1"), {{b_}}), (std::vector<EdgeKey>{{a_, b_, 1}}));
}

TEST_F(NopNames, OtherNamesAndOtherEndsMeanNothing) {
  EXPECT_TRUE(nop("buffer_0_2_1").nop_edges.empty());
  EXPECT_TRUE(nop("buffer_99999999999999999999_1_2").nop_edges.empty());
  EXPECT_TRUE(between({{square_}}, nop("buffer_0_1_2")).empty());
}

TEST_F(NopNames, ACutTurnsANopIntoTheQueueBetweenEpochs) {
  const EdgeBuffers asked{{{a_, b_, 1}, {BufferKind::nops, 1, 0, BufferReason::user}}};
  Schedule schedule{.microbatch = 8, .epochs = {{.ops = {{a_}, {square_}}}, {.ops = {{b_}}}}};
  for (EpochPlan& epoch : schedule.epochs) {
    add_buffers_within(epoch, asked, schedule.microbatch);
    EXPECT_TRUE(epoch.buffers.empty());
  }
  const std::vector<BufferNote> notes = buffer_notes(build_.dataflow, schedule, asked);
  ASSERT_EQ(notes.size(), 1);
  EXPECT_EQ(std::tie(notes[0].from, notes[0].to, notes[0].operand, notes[0].kind),
            std::tuple("1", "2", 1, "queue"));
}

}  // namespace
}  // namespace tw
