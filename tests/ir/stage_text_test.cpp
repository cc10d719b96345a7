#include "ir/text/stage_text.h"

#include <gtest/gtest.h>

#include "backends/platform.h"
#include "balancer/balance.h"
#include "compiler/lowering/lower.h"
#include "compiler/passes/simplify.h"
#include "soak/random_graph.h"

namespace tw {
namespace {

TEST(StageText, ReadsBackWhatItPrints) {
  const Platform target = load_platform("n150", {.grid = Extent{3, 3}});
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const Balanced balanced = balance(lower(simplified(random_graph(seed)), {}), target,
                                      {.policy = Policy::ribbon, .threads = 1});
    const std::string text = to_text(balanced.dataflow);
    const Dataflow dataflow = parse_dataflow(text);
    verify(dataflow);
    EXPECT_EQ(to_text(dataflow), text) << seed;
    EXPECT_EQ(dataflow.host, balanced.dataflow.host) << seed;
    const Schedule& schedule = balanced.schedules.front();
    EXPECT_EQ(parse_schedule(to_text(schedule, dataflow), dataflow), schedule) << seed;
  }
}

TEST(StageText, RefusesANameThatIsNotDefined) {
  EXPECT_THROW((void)parse_dataflow("nodes:\n  y: {type: exp, inputs: [x]}\noutputs: {}"),
               BadInput);
}

TEST(Verify, RefusesOperandsOfTheWrongShape) {
  const auto adding = [](const std::string& shape) {
    return parse_dataflow("nodes:\n  x: {}\n  z: {shape: " + shape +
                          "}\n  y: {type: add, inputs: [x, z]}\noutputs:\n  out: {from: y}");
  };
  EXPECT_NO_THROW(verify(adding("[1, 1, 1]")));
  EXPECT_THROW(verify(adding("[1, 1, 2]")), InternalError);
}

TEST(Verify, RefusesAScheduleThatLeavesAnOpOut) {
  const Dataflow dataflow =
      parse_dataflow("nodes:\n  x: {}\n  y: {type: exp, inputs: [x]}\noutputs:\n  out: {from: y}");
  EXPECT_THROW(verify(Schedule{}, dataflow), InternalError);
}

TEST(ChipOps, EveryTypeHasAModel) {
  for (int index = 0; index < kOpKindCount; ++index) {
    const auto type = static_cast<OpKind>(index);
    EXPECT_EQ(ChipOp(type).type(), type) << name_of(type);
  }
}

}  // namespace

}  // namespace tw
