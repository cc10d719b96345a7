#include "ir/state.h"

#include <gtest/gtest.h>

#include "backends/platform.h"
#include "balancer/balance.h"
#include "ir/text/stage_text.h"
#include "support/error.h"

namespace tw {
namespace {

/// The reader of the whole cache stands before its writer.
constexpr std::string_view kCache = R"(nodes:
  x: {}
  kept: {state: {store: kept, part: whole, blocks: 4}, shape: [4, 1, 1]}
  old: {state: {store: kept, part: block, blocks: 4, parameter: $p_block}}
  read: {type: exp, inputs: [kept], shape: [4, 1, 1]}
  write: {type: add, inputs: [old, x]}
outputs:
  y: {from: read}
  written: {from: write, state: {store: kept, part: block, blocks: 4, parameter: $p_block}}
)";

TEST(State, SurvivesTheTextForm) {
  const Dataflow again = parse_dataflow(to_text(parse_dataflow(kCache)));
  const StateView block{"kept", StateView::Part::block, 4, "$p_block"};
  EXPECT_EQ(again.nodes[2].host()->state, block);
  EXPECT_EQ(again.outputs[1].state, block);
  EXPECT_FALSE(again.outputs[0].state);
}

TEST(State, ACacheIsReadInALaterEpochThanItIsWritten) {
  for (const Policy policy : {Policy::optimal, Policy::ribbon}) {
    const Balanced balanced =
        balance(parse_dataflow(kCache), load_platform("n150"), {.policy = policy, .microbatch = 1});
    Schedule schedule = balanced.schedules.front();
    ASSERT_EQ(schedule.epochs.size(), 2);
    EXPECT_EQ(balanced.dataflow.nodes[schedule.epochs[0].ops.at(0).node].name, "write");
    std::swap(schedule.epochs[0], schedule.epochs[1]);
    EXPECT_THROW(verify(schedule, balanced.dataflow), InternalError);
  }
}

}  // namespace
}  // namespace tw
