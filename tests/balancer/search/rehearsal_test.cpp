#include <gtest/gtest.h>

#include "backends/platform.h"
#include "balancer/balance.h"
#include "helpers/dataflow_builder.h"

namespace tw {
namespace {

TEST(Rehearsal, TurnsTheSearchFromEpochsThatItFindsSlow) {
  test::DataflowBuilder builder;
  NodeId last = builder.input("x", {1, 4, 4});
  for (const std::string name : {"a", "b", "c"})
    last = builder.op(name, OpKind::matmul,
                      {{last}, {builder.input(name + "_weights", {1, 4, 4}, true)}});
  builder.output(last);
  const Platform target = load_platform("n150", {.grid = Extent{2, 3}});
  const auto epochs_with = [&](Rehearsal rehearsal) {
    return balance(builder.dataflow, target, {.rehearsal = std::move(rehearsal)})
        .schedules.front()
        .epochs.size();
  };
  EXPECT_EQ(epochs_with({}), 1);
  EXPECT_EQ(epochs_with([](const Netlist&) { return std::nullopt; }), 1);
  EXPECT_GT(epochs_with([](const Netlist& epoch) {
              return Cycles{epoch.graphs.front().ops.size() > 2 ? 1 << 30 : 0};
            }),
            1);
}

}  // namespace
}  // namespace tw
