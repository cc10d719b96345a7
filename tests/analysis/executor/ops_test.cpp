#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "compiler/lowering/ops/functions.h"
#include "ir/ops/sparse_encoding.h"
#include "small_netlist.h"

namespace tw::test {
namespace {

TEST(Ops, FunctionsMatchTheStandardLibraryInDoublePrecision) {
  const auto cdf = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
  const std::map<OpKind, std::function<double(double)>> functions{
      {OpKind::exp, [](double x) { return std::exp(x); }},
      {OpKind::log, [](double x) { return std::log(x); }},
      {OpKind::sqrt, [](double x) { return std::sqrt(x); }},
      {OpKind::reciprocal, [](double x) { return 1 / x; }},
      {OpKind::sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }},
      {OpKind::tanh, [](double x) { return std::tanh(x); }},
      {OpKind::square, [](double x) { return x * x; }},
      {OpKind::sine, [](double x) { return std::sin(x); }},
      {OpKind::cosine, [](double x) { return std::cos(x); }},
      {OpKind::abs, [](double x) { return std::abs(x); }},
      {OpKind::lrelu, [](double x) { return x > 0 ? x : x / 100; }},
      {OpKind::power, [](double x) { return std::pow(x, 5); }},
      {OpKind::gelu, [&](double x) { return x * cdf(x); }},
      {OpKind::gelu_derivative, [&](double x) {
         return (((x + 1e-5) * cdf(x + 1e-5)) - ((x - 1e-5) * cdf(x - 1e-5))) / 2e-5;
       }}};
  const Array x =
      array_of({}, [](int, int row, int col) { return ((row * 32) + col - 511.5F) / 50; });
  for (const auto& [kind, function] : functions) {
    SmallNetlist net;
    net.input("x");
    net.last_op(is_sfpu(kind) ? ChipOp(chip::Function{.function = kind, .exp = 5}) : kind, {"x"});
    const Array::Floats found = net.exact({{"x", x}}).floats();
    const Array::Floats given = x.floats();
    for (std::size_t index = 0; index < given.size(); ++index) {
      const double expected = function(given[index]);
      ASSERT_EQ(std::isnan(found[index]), std::isnan(expected)) << name_of(kind);
      if (std::isnan(expected)) continue;
      ASSERT_NEAR(found[index], expected, 2e-6 * (1 + std::abs(expected))) << name_of(kind);
    }
  }
}

TEST(Ops, ExactFunctionsAreTheMathematicsAtTheirEdges) {
  const auto result = [](OpKind kind, float x) {
    SmallNetlist net;
    net.input("x");
    net.last_op(kind, {"x"});
    return at(net.exact({{"x", filled(x)}}), 0, 0, 0);
  };
  EXPECT_EQ(result(OpKind::exp, -0x1p110F), 0);
  EXPECT_EQ(result(OpKind::exp, -INFINITY), 0);
  EXPECT_EQ(result(OpKind::exp, 1000), INFINITY);
  EXPECT_EQ(result(OpKind::log, 0), -INFINITY);
  EXPECT_EQ(result(OpKind::reciprocal, 0), INFINITY);
}

TEST(Ops, TmsApplyInOrderAndTransposeInsideTiles) {
  SmallNetlist net;
  net.input("x", {1, 2, 4});
  net.last_op(OpKind::nop, {"x"}, {2, 3, 2}).operands[0].tms = {
      Tm::unpad({1, 0}), Tm::hslice(2), Tm::transpose(), Tm::broadcast(Axis::c, 2),
      Tm::pad({1, 0}, -7)};
  const Array x = integers({1, 2, 4}, 1);
  EXPECT_EQ(net.exact({{"x", x}}), array_of({2, 3, 2}, [&](int t, int row, int col) {
              return row < 64 ? at(x, 0, col % 32, (t * 64) + row) : -7;
            }));
}

TEST(Ops, MatmulAccumulatesSlicesThenAddsBiasThenRectifies) {
  SmallNetlist net;
  net.input("a", {4, 1, 2});
  net.input("b", {4, 2, 2});
  net.input("bias", {2, 1, 2});
  net.last_op(chip::Matmul{{.bias = true, .accumulate = true, .z = 2}}, {"a", "b", "bias"},
              {2, 1, 2})
      .attributes = {.relu_mode = ReluMode::min, .m_k = 2, .u_kt = 1};
  const Array a = integers({4, 1, 2}, 1);
  const Array b = integers({4, 2, 2}, 2);
  const Array bias = integers({2, 1, 2}, 3);
  const Array expected = array_of({2, 1, 2}, [&](int t, int row, int col) {
    float sum = at(bias, t, 0, col);
    for (int k = 0; k < 128; ++k) {
      sum += at(a, (2 * t) + (k / 64), row, k % 64) * at(b, (2 * t) + (k / 64), k % 64, col);
    }
    return std::max(sum, 0.0F);
  });
  EXPECT_EQ(net.exact({{"a", a}, {"b", b}, {"bias", bias}}), expected);
  EXPECT_EQ(net.rounded({{"a", a}, {"b", b}, {"bias", bias}}), expected);
}

TEST(Ops, EachFidelityAddsOnePassOfTheMultiplier) {
  const float a_low = 0x1p-5F;
  const float b_low = 0x1p-7F;
  const std::array passes{1.0F, a_low, b_low, a_low * b_low};
  // The last terms lie beyond what the multiplier ever sees.
  const Arrays inputs{{"a", filled(1 + a_low + 0x1p-10F)}, {"b", filled(1 + b_low + 0x1p-11F)}};
  float expected = 0;
  for (int count = 1; count <= 4; ++count) {
    expected += passes[count - 1];
    for (const OpKind kind : {OpKind::multiply, OpKind::matmul}) {
      SmallNetlist net;
      net.input("a");
      net.input("b");
      const bool matmul = kind == OpKind::matmul;
      net.last_op(kind, {matmul ? "b" : "a", matmul ? "a" : "b"}).fidelity = Fidelity(count);
      EXPECT_EQ(net.rounded(inputs), filled(matmul ? 32 * expected : expected)) << count;
    }
  }
}

TEST(Ops, APartialSumIsRoundedWhenItSpills) {
  const auto sum_with = [](int u_kt, DataFormat spill) {
    SmallNetlist net;
    net.input("a", {1, 1, 2});
    net.input("b", {1, 2, 1});
    Op& op = net.last_op(OpKind::matmul, {"a", "b"});
    op.attributes = {.m_k = 2 / u_kt, .u_kt = u_kt};
    op.intermed_format = spill;
    const Array a = array_of({1, 1, 2}, [](int, int, int col) { return col == 0 ? 226 : 1; });
    return at(net.rounded({{"a", a}, {"b", filled(1, {1, 2, 1})}}), 0, 0, 0);
  };
  EXPECT_EQ(sum_with(2, DataFormat::Float16_b), 257 + 32);
  EXPECT_EQ(sum_with(1, DataFormat::Float32), 257 + 32);
  EXPECT_EQ(sum_with(1, DataFormat::Float16_b), 258 + 32)
      << "the packer rounds a tie away from zero";
}

TEST(Ops, SparseMatmulEqualsTheDenseProduct) {
  SparseMatrix matrix{{4, 4}, {{}, {}}, {{0, 0, 0}, {0, 1, 1}, {1, 1, 0}, {3, 2, 1}, {3, 3, 1}}};
  Rng rng(1);
  for (SparseMatrix::Tile& tile : matrix.tiles) {
    for (float& value : tile) value = rng.between(-2, 2);
  }
  const SparseBlocking blocking{{.grid = {2, 2}, .t = 2}, 2, 1};
  const SparseTensors tensors = encode_sparse(matrix, blocking);
  SmallNetlist net;
  net.input("tiles", tensors.tiles.shape);
  net.input("index", tensors.index.shape).format = DataFormat::RawUInt32;
  net.input("x", {2, 2, 2});
  net.package.constants = {{"tiles", std::make_shared<Tensor>(tensors.tiles)},
                           {"index", std::make_shared<Tensor>(tensors.index)}};
  Op& op = net.last_op(OpKind::matmul, {"tiles", "x", "index"}, {2, 2, 2});
  op.blocking = blocking.output;
  op.attributes = {.m_k = 2, .u_kt = 1};
  op.kind = chip::SparseMatmul{{}, plan_sparse(matrix, blocking)->attributes};
  op.operands[0].tms = op.operands[2].tms = {Tm::broadcast(Axis::c, 2)};
  const Array x = integers({2, 2, 2}, 2);
  const Array expected = array_of({2, 2, 2}, [&](int t, int row, int col) {
    float sum = 0;
    for (const SparseMatrix::Entry& entry : matrix.entries) {
      for (int k = 0; k < 32 && entry.row == (2 * t) + (row / 32); ++k) {
        sum += matrix.tiles[entry.tile][(row % 32 * 32) + k] * at(x, 0, (entry.col * 32) + k, col);
      }
    }
    return sum;
  });
  EXPECT_EQ(net.exact({{"x", x}}), expected);

  // Dumped queues, the index among them, feed the bare netlist.
  const Arrays queues = run(net.package, {{"x", x}}, {.keep_queues = true}).queues;
  net.package.constants.clear();
  EXPECT_EQ(net.exact(queues), expected);
  EXPECT_NE(run_random(net.package, 1, 1).outputs.at("out"), filled(0, {2, 2, 2}));
  net.package.constants["index"] = std::make_shared<Tensor>(Tensor::zeros(tensors.index.shape));
  EXPECT_THROW((void)run_random(net.package, 1, 1), Refusal);
}

TEST(Ops, EachCoreSplicesItsOwnShare) {
  SmallNetlist net;
  net.input("a", {1, 1, 4});
  net.input("b", {1, 1, 2});
  Op& op = net.last_op(OpKind::splice, {"a", "b"}, {1, 1, 4});
  op.blocking = {.grid = {1, 2}, .mblock = {1, 2}};
  op.kind.get<chip::Splice>().turns = {{1, 1, 1}, {0, 1, 1}};
  const auto numbered = [](int cols, std::vector<float> tiles) {
    return array_of({1, 1, cols}, [&](int, int, int col) { return tiles[col / 32]; });
  };
  EXPECT_EQ(net.exact({{"a", numbered(4, {0, 1, 2, 3})}, {"b", numbered(2, {8, 9})}}),
            numbered(4, {1, 8, 3, 9}));
}

TEST(Ops, TopkRanksEachRow) {
  SmallNetlist net;
  net.input("values", {1, 1, 2});
  net.input("indices", {1, 1, 2});
  net.last_op(chip::Topk{4, chip::TopkSort::argmax}, {"values", "indices"});
  const Arrays inputs{
      {"values", array_of({1, 1, 2}, [](int, int row, int col) { return (col + row) % 64; })},
      {"indices", array_of({1, 1, 2}, [](int, int, int col) { return col; })}};
  EXPECT_EQ(net.exact(inputs),
            array_of({}, [](int, int row, int col) { return col < 4 ? 63 - row - col : 0; }));
}

TEST(Ops, QuantisationRoundsAndClampsEvenWhenExact) {
  SmallNetlist net;
  net.input("x");
  net.input("scale");
  net.op("q", OpKind::quantization, {"x", "scale"}).kind.get<chip::Binary>().zero_point = 3;
  net.last_op(OpKind::dequantization, {"q", "scale"}).kind.get<chip::Binary>().zero_point = 3;
  EXPECT_EQ(net.exact({{"x", filled(1.3F)}, {"scale", filled(2)}}), filled(6));
  EXPECT_EQ(net.exact({{"x", filled(500)}, {"scale", filled(2)}}), filled(248));
}

TEST(Ops, AFusedStepBroadcastsWithinItsCore) {
  using Kind = Register::Kind;
  SmallNetlist net;
  net.input("wide", {1, 1, 4});
  net.input("narrow", {1, 1, 2});
  Op& op = net.last_op(OpKind::fused_op, {"wide", "narrow"}, {1, 1, 4});
  op.blocking = {.grid = {1, 2}, .mblock = {1, 2}};
  op.kind.get<chip::Fused>().id = 0;
  const SubOperand spread{{Kind::intermed},
                          {Tm::broadcast(Axis::c, 2), Tm::tile_broadcast(Axis::c)}};
  net.package.netlist.fused_ops[0].schedules = {
      {{"square", OpKind::square, {{{Kind::input, 1}}}, {Kind::intermed}}},
      {{"add", OpKind::add, {{{Kind::input, 0}}, spread}, {Kind::output}, {1, 2}}}};
  const Array wide = integers({1, 1, 4}, 1);
  const Array narrow = integers({1, 1, 2}, 2);
  EXPECT_EQ(net.exact({{"wide", wide}, {"narrow", narrow}}),
            array_of({1, 1, 4}, [&](int, int row, int col) {
              return at(wide, 0, row, col) + std::pow(at(narrow, 0, row, col / 64 * 32), 2);
            }));
}

TEST(Ops, EveryKindRefusesOperandsThatDoNotSuitIt) {
  for (int kind = 0; kind < kOpKindCount; ++kind) {
    for (std::size_t operands = 0; operands <= 4; ++operands) {
      SmallNetlist net;
      net.input("x", {2, 3, 5});
      net.last_op(OpKind(kind), std::vector<std::string>(operands, "x"), {3, 2, 2});
      EXPECT_THROW((void)run_random(net.package, 1, 1), Refusal) << name_of(OpKind(kind));
    }
  }
}

}  // namespace
}  // namespace tw::test
