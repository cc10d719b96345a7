#include "compiler/passes/simplify.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "compiler/graph/dims.h"
#include "compiler/graph/evaluate.h"
#include "compiler/passes/patterns.h"
#include "support/rng.h"

namespace tw {
namespace {

using namespace rules;
using enum ops::UnaryFunction;
using enum ops::ReduceFunction;

constexpr float kSqrt2 = std::numbers::sqrt2_v<float>;

class Simplify : public testing::Test {
 protected:
  std::vector<float> noise(const Dims& shape) {
    std::vector<float> values(volume(shape));
    for (float& value : values) value = (2 * rng.unit()) - 1;
    return values;
  }
  ValueId op(ops::Any what, std::vector<ValueId> operands = {}) {
    return graph.add("n" + std::to_string(graph.size()), std::move(what), std::move(operands));
  }
  ValueId input(const Dims& shape) {
    const ValueId id = op(ops::Input{shape});
    inputs[graph[id].name] = noise(shape);
    return id;
  }
  ValueId weights(const Dims& shape) { return graph.add_constant("w", shape, noise(shape)); }
  ValueId number(float value) { return graph.add_constant("c", {}, {value}); }
  ValueId plus(ValueId a, ValueId b) { return op(kAdd, {a, b}); }
  ValueId times(ValueId a, ValueId b) { return op(kMultiply, {a, b}); }
  ValueId unary(ops::UnaryFunction function, ValueId x) { return op(ops::Unary{function}, {x}); }
  ValueId reduce(ops::ReduceFunction function, ValueId x, Dims axes) {
    return op(ops::Reduce{function, std::move(axes)}, {x});
  }

  /// The ops left when `results` are the outputs. Their values must not have changed.
  std::string ops_left(const std::vector<ValueId>& results) {
    graph.outputs.clear();
    for (const ValueId id : results) graph.outputs.push_back({std::to_string(id), id});
    simple = simplified(graph);
    const NamedValues after = evaluate(simple, inputs);
    for (const auto& [name, expected] : evaluate(graph, inputs))
      expect_near(after.at(name), expected);
    for (std::size_t index = 0; index < results.size(); ++index) {
      EXPECT_EQ(simple[simple.outputs[index].value].shape, graph[results[index]].shape);
    }
    std::string text;
    std::set<std::string> names;
    for (const GraphNode& node : simple.nodes) {
      EXPECT_TRUE(names.insert(node.name).second) << node.name;
      if (!node.operands.empty()) text += (text.empty() ? "" : " ") + op_name(node.op);
    }
    return text;
  }

  static void expect_near(const std::vector<float>& actual, const std::vector<float>& expected) {
    ASSERT_EQ(actual.size(), expected.size());
    for (std::size_t at = 0; at < actual.size(); ++at) {
      ASSERT_NEAR(actual[at], expected[at], 1e-4 * (1 + std::abs(expected[at])));
    }
  }

  /// A shape that broadcasts to `shape`.
  Dims part_of(Dims shape) {
    shape.erase(shape.begin(), shape.begin() + rng.below(std::ssize(shape) + 1));
    for (std::int64_t& size : shape) size = rng.below(2) == 0 ? 1 : size;
    return shape;
  }

  /// Any op that a rule looks at, on a value of four axes.
  ValueId random_op(ValueId x) {
    const Dims shape = graph[x].shape;
    const int axis = rng.below(4);
    Dims order = identity_permutation(4);
    std::swap(order[axis], order[rng.below(4)]);
    const auto constant = [&] {
      if (rng.below(2) == 0) return weights(part_of(shape));
      return op(ops::Broadcast{part_of(shape)}, {number(rng.pick(std::vector{0.F, 1.F, 0.5F}))});
    };
    switch (rng.below(16)) {
      case 0:
        return op(ops::Transpose{order}, {x});
      case 1:
        return op(ops::Reshape{permuted(shape, order)}, {x});
      case 2:
        return op(ops::Slice{axis, shape[axis] - 1, rng.between(1, shape[axis]), -1}, {x});
      case 3:
        return op(ops::Concat{axis}, {x, unary(tanh, x)});
      case 4:
        return op(ops::Broadcast{shape}, {reduce(mean, x, {axis})});
      case 5:
        return op(ops::Pad{{0, 0, 1, 0}, {0, 0, 0, 1}, rng.below(2) * 1.F}, {x});
      case 6:
        return op(ops::Conv{{.kernel = {1, 1}}}, {x, weights({2, shape[1], 1, 1})});
      case 7:
        return op(ops::ConvTranspose{{}, shape[1]}, {x, weights({shape[1], 1, 1, 1})});
      case 8:
        return op(ops::MatMul{}, {x, weights({shape[3], 3})});
      case 9:
        return op(ops::MatMul{}, {x, op(ops::Transpose{{0, 1, 3, 2}}, {unary(tanh, x)})});
      case 10:
        return op(ops::Clip{-0.5F, static_cast<float>(rng.unit())}, {x});
      case 11:
        return op(ops::Where{}, {number(rng.below(2)), x, plus(x, constant())});
      case 12:
        return times(x, constant());
      case 13:
        return plus(constant(), x);
      default:
        return op(
            ops::Binary{static_cast<ops::BinaryFunction>(rng.pick(std::vector{0, 1, 2, 4, 5}))},
            {x, constant()});
    }
  }

  Rng rng{1};
  Graph graph;
  Graph simple;
  NamedValues inputs;
};

TEST_F(Simplify, RecognisesGeluHoweverItsFactorsAreGrouped) {
  const ValueId x = input({3, 5});
  const ValueId curve = unary(erf, op(kDivide, {x, number(kSqrt2)}));
  const ValueId gate = plus(number(1), curve);
  const ValueId half = number(0.5F);
  EXPECT_EQ(ops_left({times(times(x, gate), half)}), "gelu");
  EXPECT_EQ(ops_left({times(times(half, x), gate)}), "gelu");
  EXPECT_EQ(ops_left({times(times(gate, half), x)}), "gelu");
  EXPECT_EQ(ops_left({times(x, plus(times(curve, half), half))}), "gelu");
  EXPECT_EQ(ops_left({times(x, plus(curve, number(2)))}), "multiply erf add multiply");
}

TEST_F(Simplify, RecognisesGeluByTanhOnlyWithItsOwnCoefficients) {
  const ValueId x = input({3, 5});
  const auto gelu_of = [&](ValueId inner) {
    const ValueId gate = plus(unary(tanh, times(inner, number(0.7978846F))), number(1));
    return times(times(x, number(0.5F)), gate);
  };
  const ValueId cube = op(ops::Power{3}, {x});
  EXPECT_EQ(ops_left({gelu_of(plus(x, times(cube, number(0.044715F))))}), "gelu_tanh");
  EXPECT_EQ(ops_left({gelu_of(times(x, plus(number(1), times(times(number(0.044715F), x), x))))}),
            "gelu_tanh");
  EXPECT_EQ(ops_left({gelu_of(plus(x, times(cube, number(0.05F))))}).find("gelu"),
            std::string::npos);
}

TEST_F(Simplify, RecognisesNormsOverTrailingAxes) {
  const ValueId x = input({2, 3, 5});
  const auto deviation = [&](ValueId value, const Dims& axes) {
    return unary(sqrt, plus(reduce(mean, times(value, value), axes), number(1e-3F)));
  };
  const auto layer_norm = [&](const Dims& axes) {
    const auto centred = [&] { return op(kSubtract, {x, reduce(mean, x, axes)}); };
    return op(kDivide, {centred(), deviation(centred(), axes)});
  };
  EXPECT_EQ(ops_left({layer_norm({2})}), "layer_norm");
  EXPECT_EQ(ops_left({layer_norm({1, 2})}), "layer_norm");
  EXPECT_EQ(ops_left({layer_norm({1})}), "reduce_mean subtract power reduce_mean add sqrt divide");
  EXPECT_EQ(ops_left({times(op(kDivide, {number(1), deviation(x, {2})}), x)}), "rms_norm");
}

TEST_F(Simplify, RecognisesSoftmaxWithOrWithoutItsShift) {
  const ValueId x = input({3, 5});
  const auto softmax = [&](ValueId logits) {
    const ValueId weight = unary(exp, logits);
    return op(kDivide, {weight, reduce(sum, weight, {1})});
  };
  EXPECT_EQ(ops_left({softmax(x)}), "softmax");
  EXPECT_EQ(ops_left({softmax(op(kSubtract, {x, reduce(max, x, {1})}))}), "softmax");
  EXPECT_EQ(ops_left({softmax(op(kSubtract, {x, reduce(max, x, {0})}))}),
            "reduce_max subtract softmax");
}

TEST_F(Simplify, RecognisesGroupNorm) {
  const ValueId grouped = op(ops::Reshape{{2, 3, 8}}, {input({2, 6, 2, 2})});
  EXPECT_EQ(ops_left({op(ops::Reshape{{2, 6, 2, 2}}, {op(ops::GroupNorm{3}, {grouped})})}),
            "group_norm");
}

TEST_F(Simplify, FoldsBatchNormIntoAConvolutionThatNothingElseReads) {
  const ValueId x = op(ops::Pad{{0, 0, 1, 1}, {0, 0, 0, 2}}, {input({1, 4, 5, 5})});
  const auto batch_norm = [&](ValueId value) {
    return plus(times(value, weights({6, 1, 1})), weights({1, 6, 1, 1}));
  };
  const ops::Window window{.kernel = {3, 2}};
  const ValueId conv = op(ops::Conv{window, 2}, {x, weights({6, 2, 3, 2})});
  EXPECT_EQ(ops_left({batch_norm(conv)}), "conv");
  EXPECT_EQ(simple.nodes.back().name, graph[conv].name);
  EXPECT_EQ(ops_left({batch_norm(conv), conv}), "conv multiply add");
  const ValueId up = op(ops::ConvTranspose{window, 2}, {x, weights({4, 3, 3, 2}), weights({6})});
  EXPECT_EQ(ops_left({batch_norm(up)}), "pad conv_transpose");
}

TEST_F(Simplify, TakesAttentionsScaleIntoTheQuery) {
  const ValueId query = plus(op(ops::MatMul{}, {input({5, 8}), weights({8, 8})}), weights({8}));
  const ValueId heads = op(ops::Transpose{{1, 0, 2}}, {op(ops::Reshape{{5, 2, 4}}, {query})});
  const ValueId scores = op(ops::MatMul{}, {heads, input({2, 4, 5})});
  EXPECT_EQ(ops_left({op(kDivide, {scores, number(3)})}), "matmul add reshape transpose matmul");
}

TEST_F(Simplify, KeepsAMaskApartFromABias) {
  const ValueId mask = graph.add_constant("mask", {2}, {0, -1e30F});
  EXPECT_EQ(ops_left({plus(plus(input({3, 2}), weights({2})), mask)}), "add add");
}

TEST_F(Simplify, CancelsInversePairs) {
  const ValueId x = input({2, 3, 4});
  const ValueId turned = op(ops::Transpose{{1, 2, 0}}, {x});
  const ValueId flat = op(ops::Reshape{{24}}, {turned});
  EXPECT_EQ(ops_left({op(ops::Transpose{{2, 0, 1}}, {op(ops::Reshape{{3, 4, 2}}, {flat})})}), "");
  EXPECT_EQ(ops_left({op(ops::Transpose{{2, 0, 1}}, {unary(tanh, turned)})}), "tanh");
  EXPECT_EQ(ops_left({op(ops::Slice{0, 2, 2}, {op(ops::Concat{0}, {unary(tanh, x), x})})}), "");
}

TEST_F(Simplify, MakesOneOpOfAShuffle) {
  const ValueId x = input({3, 8});
  const ValueId left = op(ops::Slice{1, 0, 4}, {x});
  const ValueId right = op(ops::Slice{1, 4, 4}, {x});
  EXPECT_EQ(ops_left({op(ops::Concat{1}, {times(right, number(-1)), left})}), "resample");
  EXPECT_EQ(ops_left({op(ops::Concat{1}, {left, right})}), "");
  EXPECT_EQ(ops_left({op(ops::Concat{0}, {left, right})}), "slice slice concat");
}

TEST_F(Simplify, WorksOnAMaskBeforeItIsBroadcast) {
  const ValueId wide = op(ops::Broadcast{{4, 6, 6}}, {input({6})});
  const ValueId mask = times(op(kSubtract, {number(1), wide}), number(-100));
  EXPECT_EQ(ops_left({plus(input({4, 6, 6}), mask)}), "subtract multiply add");
  EXPECT_EQ(simple[simple.nodes.back().operands[1]].shape, Dims{6});
}

TEST_F(Simplify, LeavesAHugeConstantUnmade) {
  graph.outputs = {{"y", op(ops::Broadcast{{40000, 40000}}, {number(1)})}};
  EXPECT_EQ(op_name(simplified(graph).nodes.back().op), "broadcast");
}

TEST_F(Simplify, PreservesTheValuesOfRandomGraphs) {
  for (int seed = 0; seed < 1500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    rng = Rng(seed);
    graph = {};
    std::vector<ValueId> values{input({1, rng.between(1, 3), rng.between(1, 3), 3})};
    for (int step = 0; step < 8; ++step) values.push_back(random_op(values.back()));
    ops_left({values.back(), rng.pick(values)});
  }
}

}  // namespace
}  // namespace tw
