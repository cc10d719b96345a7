#include <gtest/gtest.h>

#include "small_netlist.h"

namespace tw::test {
namespace {

using Step = HostStep::Kind;

/// Squares a (2, 3) input. The host transposes and pads it, and crops it on the way back.
SmallNetlist squaring_model() {
  SmallNetlist net;
  net.input("in");
  net.last_op(OpKind::square, {"in"});
  net.package.host = {{{.name = "x: \"0\"",
                        .shape = {2, 3},
                        .queue = "in",
                        .steps = {{Step::permute, {1, 0}}, {Step::pad, {1, 2, 0, 1}}},
                        .extent = {1, 4, 5}}},
                      {{.name = "null",
                        .shape = {3, 2},
                        .dtype = "int32",
                        .queue = "out",
                        .steps = {{Step::crop, {0, 1, 2, 0, 0, 1}}},
                        .extent = {1, 4, 5}}}};
  return net;
}

/// Looks 40 indices up in a table whose row i is filled with i, on two core rows.
SmallNetlist lookup_model() {
  SmallNetlist net;
  net.input("table", {1, 3, 1});
  Queue& ids = net.input("ids");
  ids.blocking.grid = {2, 1};
  ids.format = DataFormat::RawUInt32;
  Op& op = net.last_op(OpKind::embedding, {"table", "ids"}, {1, 2, 1});
  op.blocking = {.grid = {2, 1}};
  op.kind.get<chip::Embedding>().num_indices = 32;
  net.package.constants["table"] = std::make_shared<Tensor>(
      Tensor{{1, 3, 1}, array_of({1, 3, 1}, [](int, int row, int) { return row; }).floats()});
  net.package.host = {{{"ids", {40}, "int64", "ids", {}, {1, 1, 40}, 90}},
                      {{"rows", {41}, "float32", "out", {}, {1, 41, 1}}}};
  return net;
}

Arrays x_of(Dims shape, Array::Integers values) {
  return {{"x: \"0\"", {std::move(shape), "int8", std::move(values)}}};
}

std::string complaint(const SmallNetlist& net, const Arrays& inputs) {
  try {
    (void)run(net.package, inputs);
  } catch (const BadInput& bad) {
    return bad.problems()[0].message;
  }
  return "no complaint";
}

TEST(Bindings, RearrangeOneSampleOrMany) {
  const SmallNetlist net = squaring_model();
  EXPECT_EQ(run(net.package, x_of({2, 3}, {1, 2, 3, 4, 5, 6})).outputs.at("null"),
            (Array{{3, 2}, "int32", Array::Integers{1, 16, 4, 25, 9, 36}}));
  EXPECT_EQ(
      run(net.package, x_of({2, 2, 3}, {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2})).outputs.at("null"),
      (Array{{2, 3, 2}, "int32", Array::Integers{1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 4}}));
}

TEST(Bindings, SayWhatWasExpected) {
  EXPECT_EQ(complaint(squaring_model(), x_of({3, 2}, {1, 2, 3, 4, 5, 6})),
            "expected shape (2, 3), or that after a leading axis of samples; found (3, 2)");
  EXPECT_EQ(complaint(squaring_model(), {}),
            "no array has this name; expected one of shape (2, 3)");
}

TEST(Bindings, RefuseAProgramThatNeverReachesLaterSamples) {
  EXPECT_THROW((void)run(squaring_model().package, x_of({3, 2, 3}, Array::Integers(18))), Refusal);
}

TEST(Bindings, DealSamplesToCopiesInTurn) {
  SmallNetlist net;
  for (const int copy : {0, 1}) {
    const std::string suffix = std::to_string(copy);
    net.input("in" + suffix);
    net.stream("in" + suffix);
    net.op("op" + suffix, copy == 0 ? OpKind::nop : OpKind::square, {"in" + suffix});
    net.input("out" + suffix).input = "op" + suffix;
    net.package.host.inputs.push_back({"x", {}, "float32", "in" + suffix, {}, {1, 1, 1}, 0, copy});
    net.package.host.outputs.push_back(
        {"y", {}, "float32", "out" + suffix, {}, {1, 1, 1}, 0, copy});
  }
  const auto y_of = [&](const Array::Floats& x) {
    return run(net.package, {{"x", {{std::ssize(x)}, "float32", x}}}).outputs.at("y").floats();
  };
  EXPECT_EQ(y_of({2, 3, 4, 5, 6}), (Array::Floats{2, 9, 4, 25, 6}));
  EXPECT_EQ(y_of({2}), Array::Floats{2});
}

TEST(Constants, AreRoundedToNearestBeforeTheBackendCanTruncateThem) {
  const float weight = 2 - 0x1p-10F;
  SmallNetlist net;
  net.input("w").format = DataFormat::Float16_b;
  net.last_op(OpKind::nop, {"w"});
  EXPECT_EQ(net.rounded({{"w", filled(weight)}}), filled(2 - 0x1p-7F));
  net.package.constants["w"] = std::make_shared<Tensor>(Tensor{{}, filled(weight).floats()});
  EXPECT_EQ(net.exact({}), filled(weight));
  const RunResult result = run(net.package, {}, {.keep_queues = true, .measure_errors = true});
  EXPECT_EQ(result.outputs.at("out"), filled(2));
  EXPECT_EQ(result.queues.at("w"), filled(2));
  EXPECT_NEAR(result.errors.at(0).own, 0x1p-11, 1e-6);
}

TEST(Bindings, DealIndicesToCoreRows) {
  Array::Integers ids;
  for (int index = 0; index < 40; ++index) ids.push_back(89 - (2 * index));
  Array::Floats expected(ids.begin(), ids.end());
  expected.push_back(0);
  ids[0] = -1;
  EXPECT_EQ(
      run(lookup_model().package, {{"ids", {{40}, "int64", ids}}}).outputs.at("rows").floats(),
      expected);
  ids[7] = 90;
  EXPECT_EQ(complaint(lookup_model(), {{"ids", {{40}, "int64", ids}}}),
            "it holds 90, but indexes a table whose rows are 0 to 89");
}

}  // namespace
}  // namespace tw::test
