// What common patterns cost on the chip, and what the result is called.
#include <limits>

#include "harness.h"

namespace tw::test {
namespace {

using ops::BinaryFunction;

int count_of(const Dataflow& dataflow, OpKind kind, bool sparse = false) {
  return static_cast<int>(std::ranges::count_if(dataflow.nodes, [&](const Node& node) {
    return node.compute() != nullptr && node.compute()->kind == kind &&
           (node.compute()->sparse() != nullptr) == sparse;
  }));
}
int pickers(const Dataflow& dataflow) { return count_of(dataflow, OpKind::matmul, true); }
int op_count(const Dataflow& dataflow) {
  return static_cast<int>(std::ranges::count_if(
      dataflow.nodes, [](const Node& node) { return node.compute() != nullptr; }));
}

const Node& node_named(const Dataflow& dataflow, const std::string& name) {
  const auto node = std::ranges::find(dataflow.nodes, name, &Node::name);
  if (node == dataflow.nodes.end()) throw std::out_of_range("no node is called " + name);
  return *node;
}

LoweredModel attention(std::int64_t batch, std::int64_t length, std::int64_t heads,
                       std::int64_t size, bool one_projection = false) {
  LoweredModel model;
  const std::int64_t width = heads * size;
  const ValueId x = model.input({batch, length, width});
  const ValueId all = one_projection ? model.linear(x, 3 * width) : x;
  const auto projected = [&](int part, const Dims& order) {
    const ValueId flat = one_projection ? model.add(ops::Slice{2, part * width, width}, {all})
                                        : model.linear(x, width);
    return model.transpose(model.reshape(flat, {batch, length, heads, size}), order);
  };
  std::vector<float> visible(batch * length, 1);
  visible.back() = 0;
  const ValueId scores =
      model.add(ops::MatMul{}, {projected(0, {0, 2, 1, 3}), projected(1, {0, 2, 3, 1})});
  const ValueId mask = model.add(
      ops::Where{}, {model.input({batch, 1, 1, length}, visible, "int64"), model.constant({}, {0}),
                     model.constant({}, {-std::numeric_limits<float>::infinity()})});
  const ValueId weights =
      model.add(ops::Softmax{3}, {model.binary(BinaryFunction::add, scores, mask)});
  const ValueId context = model.add(ops::MatMul{}, {weights, projected(2, {0, 2, 1, 3})});
  const ValueId merged =
      model.reshape(model.transpose(context, {0, 2, 1, 3}), {batch, length, width});
  model.output(model.add(ops::LayerNorm{2},
                         {model.binary(BinaryFunction::add, model.linear(merged, width), x)}));
  return model;
}

TEST(Lower, HeadsSplitAndMergeByTmsAloneAtAnySize) {
  for (const LoweredModel& model : {attention(1, 64, 2, 32), attention(1, 77, 3, 24),
                                    attention(2, 40, 2, 48), attention(1, 50, 4, 24, true)}) {
    const Dataflow dataflow = lower(model.graph);
    EXPECT_EQ(pickers(dataflow), 0);
    EXPECT_EQ(count_of(dataflow, OpKind::splice), 0);
    // Four projections, two products of activations, and the sums of the softmax and the norm.
    EXPECT_EQ(count_of(dataflow, OpKind::matmul), 4 + 2 + 3);
    EXPECT_TRUE(lowers_faithfully(model));
  }
}

TEST(Lower, MasksDoNotSpoilBlockFormats) {
  EXPECT_TRUE(lowers_faithfully(attention(1, 77, 3, 24),
                                {.precision = {.format = DataFormat::Bfp8_b}}, false, 0.1F));
}

TEST(Lower, MasksFitFiveExponentBits) {
  EXPECT_TRUE(lowers_faithfully(attention(1, 77, 3, 24),
                                {.precision = {.format = DataFormat::Float16}}, false, 0.02F));
}

TEST(Lower, WeightsTakeTheirFormatInTheActivationsExponentWidth) {
  LoweredModel model;
  model.output(model.linear(model.input({8, 40}), 40));
  const Dataflow dataflow = lower(model.graph, {.precision = {.weight_format = DataFormat::Bfp8}});
  const std::vector<Edge>& operands = dataflow.nodes[dataflow.outputs[0].from].compute()->operands;
  ASSERT_EQ(operands.size(), 3);
  EXPECT_EQ(dataflow.nodes[operands[0].from].format, DataFormat::Float16_b);
  EXPECT_EQ(dataflow.nodes[operands[1].from].format, DataFormat::Bfp8_b);
  EXPECT_EQ(dataflow.nodes[operands[2].from].format, DataFormat::Float16_b);
}

TEST(Lower, AMatmulTakesInItsBiasAndRelu) {
  LoweredModel model;
  model.output(model.add(ops::Clip{}, {model.linear(model.input({5, 70}), 33)}));
  EXPECT_EQ(op_count(lower(model.graph)), 1);
  EXPECT_TRUE(lowers_faithfully(model));
}

TEST(Lower, ASecondReaderSeesTheValueBeforeTheRelu) {
  LoweredModel model;
  const ValueId before = model.linear(model.input({5, 70}), 33);
  model.output(model.add(ops::Clip{}, {before}));
  model.output(before);
  EXPECT_TRUE(lowers_faithfully(model));
}

TEST(Lower, ViewsThatUndoEachOtherCostNothing) {
  LoweredModel model;
  const ValueId x = model.reshape(model.computed({6, 35}), {2, 3, 5, 7});
  const ValueId back = model.transpose(model.transpose(x, {3, 0, 2, 1}), {1, 3, 2, 0});
  model.output(model.unary(ops::UnaryFunction::abs, model.reshape(back, {6, 35})));
  EXPECT_EQ(op_count(lower(model.graph)), 2);
}

TEST(Lower, APatchEmbeddingIsOneMatmul) {
  LoweredModel model;
  model.output(model.add(ops::Conv{{.kernel = {8, 8}, .strides = {8, 8}}},
                         {model.input({1, 3, 32, 40}), model.weights({20, 3, 8, 8})}));
  EXPECT_EQ(op_count(lower(model.graph)), 1);
  EXPECT_TRUE(lowers_faithfully(model));
}

TEST(Lower, AStemMakesSeveralPixelsFromEachBlockOfItsInput) {
  for (const std::int64_t stride : {1, 2}) {
    LoweredModel model;
    const ops::Window window{
        .kernel = {7, 5}, .strides = {stride, stride}, .pads_before = {3, 2}, .pads_after = {3, 2}};
    const ValueId stem =
        model.add(ops::Conv{window},
                  {model.input({1, 3, 61, 80}), model.weights({20, 3, 7, 5}), model.weights({20})});
    model.output(model.add(ops::MaxPool{{.kernel = {3, 3}, .strides = {2, 2}}},
                           {model.add(ops::Clip{}, {stem})}));
    const Dataflow dataflow = lower(model.graph);
    EXPECT_GT(node_named(dataflow, model.graph[stem].name).shape.cols, 1);
    EXPECT_EQ(pickers(dataflow), 2);
    EXPECT_TRUE(lowers_faithfully(model));
  }
}

TEST(Lower, AConvolutionReadsThroughUpsamplingAndAcrossGapsBetweenChannels) {
  LoweredModel model;
  const ValueId x = model.input({1, 5, 20, 20});
  const auto pointwise = [&](std::int64_t channels) {
    return model.add(ops::Conv{}, {x, model.weights({channels, 5, 1, 1})});
  };
  ops::AxisMap doubling{
      .axis = 2, .size = 40, .to = identity_permutation(40), .weights = std::vector<float>(40, 1)};
  for (const std::int64_t to : doubling.to) doubling.from.push_back(to / 2);
  const ValueId large = model.add(ops::Resample{{doubling}},
                                  {model.add(ops::Concat{1}, {pointwise(20), pointwise(7)})});
  model.output(model.add(ops::Conv{{.kernel = {3, 3}, .pads_before = {1, 1}, .pads_after = {1, 1}}},
                         {large, model.weights({8, 27, 3, 3})}));
  const Dataflow dataflow = lower(model.graph);
  EXPECT_EQ(pickers(dataflow), 1);
  EXPECT_EQ(op_count(dataflow), 2 + 1 + 2);
  EXPECT_TRUE(lowers_faithfully(model));
}

TEST(Lower, SmallGroupsWithAFlatKernelUseTheDepthwiseOp) {
  LoweredModel model;
  model.output(model.add(ops::Conv{{.kernel = {1, 3}}, 16},
                         {model.input({1, 64, 9, 9}), model.weights({64, 4, 1, 3})}));
  EXPECT_EQ(count_of(lower(model.graph), OpKind::depthwise), 1);
  EXPECT_TRUE(lowers_faithfully(model));
}

TEST(Lower, OnlyTheLastLayerSumsInFloat32AndOnlyWhereTheChipCan) {
  LoweredModel model;
  model.output(model.linear(model.linear(model.computed({1, 64}), 64), 64));
  for (const bool wide : {false, true}) {
    std::vector<DataFormat> sums;
    for (const Node& node : lower(model.graph, {.wide_accumulation = wide}).nodes) {
      if (node.compute() != nullptr && node.compute()->kind == OpKind::matmul)
        sums.push_back(node.compute()->acc_format);
    }
    using enum DataFormat;
    EXPECT_EQ(sums, (std::vector{Float16_b, wide ? Float32 : Float16_b}));
  }
}

TEST(Lower, PaddingNeverWinsAMaximum) {
  LoweredModel model;
  const ValueId negative = model.input({1, 2, 5, 5}, std::vector<float>(50, -3));
  model.output(model.add(
      ops::MaxPool{
          {.kernel = {3, 3}, .strides = {2, 2}, .pads_before = {1, 1}, .pads_after = {2, 2}}},
      {negative}));
  model.output(model.add(ops::Reduce{ops::ReduceFunction::max, {1, 3}}, {negative}));
  EXPECT_TRUE(lowers_faithfully(model));
}

TEST(Lower, EmbeddingsOfABatch) {
  for (const Dims& shape : {Dims{}, Dims{3, 5}, Dims{2, 45}, Dims{1, 330}}) {
    LoweredModel model;
    std::vector<float> indices(volume(shape));
    for (float& index : indices) index = static_cast<float>(model.rng.between(-50, 49));
    model.output(model.add(ops::Embedding{},
                           {model.weights({50, 40}), model.input(shape, indices, "int64")}));
    EXPECT_TRUE(lowers_faithfully(model));
  }
}

// Positions as RoBERTa counts them: a running sum of the tokens that are not padding.
LoweredModel counted_positions(std::int64_t length) {
  LoweredModel model;
  std::vector<float> ids(length, 30000);
  ids.back() = 1;
  const ValueId real = model.binary(BinaryFunction::less, model.constant({}, {1}),
                                    model.input({1, length}, ids, "int64"));
  ops::AxisMap sum{.axis = 1, .size = length};
  for (std::int64_t to = 0; to < length; ++to) {
    for (std::int64_t from = 0; from <= to; ++from) {
      sum.to.push_back(to);
      sum.from.push_back(from);
      sum.weights.push_back(1);
    }
  }
  const ValueId positions =
      model.binary(BinaryFunction::multiply, model.add(ops::Resample{{sum}}, {real}), real);
  model.output(model.add(ops::Embedding{}, {model.weights({514, 40}), positions}));
  return model;
}

TEST(Lower, ComputedIndicesAreExactInAnyFormatOrAreRefused) {
  const LoweringOptions coarse{
      .precision = {.format = DataFormat::Bfp8_b, .fidelity = Fidelity::LoFi}};
  EXPECT_TRUE(lowers_faithfully(counted_positions(256), coarse, false, 0.1F));
  EXPECT_THROW((void)lower(counted_positions(257).graph), Refusal);
}

TEST(Lower, LooksUpRowsOfAnActivation) {
  LoweredModel model;
  model.output(model.add(ops::Embedding{},
                         {model.computed({40, 3, 5}), model.input({3}, {39, -40, 7}, "int64")}));
  EXPECT_TRUE(lowers_faithfully(model));
}

TEST(Lower, AMapWithinEachHeadTransposesNothing) {
  LoweredModel model;
  ops::AxisMap rotation{.axis = 2, .size = 64, .to = identity_permutation(64)};
  for (const std::int64_t to : rotation.to) {
    rotation.from.push_back((to + 32) % 64);
    rotation.weights.push_back(to < 32 ? -1 : 1);
  }
  const ValueId heads = model.reshape(model.linear(model.input({40, 8}), 768), {40, 12, 64});
  model.output(model.add(ops::Resample{{rotation}}, {heads}));
  EXPECT_EQ(pickers(lower(model.graph)), 0);
  EXPECT_TRUE(lowers_faithfully(model));
}

TEST(Lower, ComparisonsAreExactAtEquality) {
  LoweredModel model;
  const ValueId a = model.input({4}, {1, 2, -1e-20F, 0});
  const ValueId b = model.input({4}, {1, 3, -2e-20F, 0});
  for (const BinaryFunction function :
       {BinaryFunction::equal, BinaryFunction::less, BinaryFunction::less_equal}) {
    model.output(model.binary(function, a, b));
  }
  EXPECT_TRUE(lowers_faithfully(model, {}, false, 0));
}

TEST(Lower, APrimeCountOfTilesIsPaddedToOneThatDivides) {
  LoweredModel model;
  model.output(model.linear(model.input({1, 8}), 50257));
  const Dataflow dataflow = lower(model.graph);
  EXPECT_EQ(dataflow.nodes[dataflow.outputs[0].from].shape.cols, 1600);
}

TEST(Lower, NamesAreLegalAndUniqueAndTheHostKeepsTheModelsSpelling) {
  Graph graph;
  const ValueId x = graph.add("größe:0", ops::Input{{4, 4}});
  graph.add("idle", ops::Input{{1}});
  const ValueId first = graph.add("/a/b", ops::MatMul{},
                                  {x, graph.add_constant("w", {4, 4}, std::vector<float>(16))});
  const ValueId second = graph.add(":a:b", ops::Softmax{1}, {first});
  graph.outputs = {{"HOST", second}};
  const Dataflow dataflow = lower(graph);
  EXPECT_EQ(node_named(dataflow, "_a_b").source_name, "/a/b");
  EXPECT_EQ(node_named(dataflow, "_a_b_1").source_name, ":a:b");
  EXPECT_TRUE(node_named(dataflow, "_a_b.weight").is_constant());
  ASSERT_EQ(dataflow.host.inputs.size(), 2);
  EXPECT_EQ(dataflow.host.inputs[0].name, "größe:0");
  EXPECT_EQ(dataflow.host.inputs[0].queue, "gr__e_0");
  EXPECT_EQ(dataflow.host.inputs[1].queue, "");
  EXPECT_EQ(dataflow.host.outputs[0].name, "HOST");
  EXPECT_EQ(dataflow.host.outputs[0].queue, "HOST_1");
}

TEST(Lower, AnAbsurdSizeIsRefusedBeforeAnythingIsAllocated) {
  Graph graph;
  graph.outputs = {{"y", graph.add("x", ops::Input{{1 << 28}})}};
  EXPECT_THROW((void)lower(graph), Refusal);
}

TEST(Lower, OneRefusalListsEveryObstacle) {
  Graph graph;
  const ValueId x = graph.add("x", ops::Input{{1, 2, 4, 4}});
  const ValueId odd = graph.add(
      "odd", ops::Unsupported{"NonZero", "NonZero([1, 2, 4, 4]) is not supported", {1, 2, 4, 4}},
      {x});
  graph.outputs = {
      {"y", graph.add("conv", ops::Conv{}, {odd, graph.add("w", ops::Input{{3, 2, 1, 1}})})}};
  try {
    (void)lower(graph);
    FAIL() << "it was lowered";
  } catch (const Refusal& refusal) {
    ASSERT_EQ(refusal.problems().size(), 2);
    EXPECT_EQ(refusal.problems()[0].subject, "odd");
    EXPECT_EQ(refusal.problems()[1].subject, "conv");
    EXPECT_EQ(refusal.problems()[1].message,
              "conv([1, 2, 4, 4], [3, 2, 1, 1]) -> [1, 3, 4, 4]: its weights are not constant");
  }
}

}  // namespace
}  // namespace tw::test
