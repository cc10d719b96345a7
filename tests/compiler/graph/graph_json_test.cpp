#include "compiler/graph/graph_json.h"

#include <gtest/gtest.h>

#include <limits>
#include <numeric>

#include "support/error.h"
#include "support/files.h"

namespace tw {
namespace {

using testing::IsSubstring;

/// The node named y is the output, and may read the input x.
std::string graph_text(const std::string& nodes) {
  return R"({"format_version": 1, "outputs": [{"name": "y"}], "nodes": [)"
         R"({"name": "x", "op": "input", "shape": [2, 3]}, )" +
         nodes + "]}";
}

std::string refusal_of(const std::string& text) {
  try {
    static_cast<void>(parse_graph(text, "g.json"));
  } catch (const BadInput& error) {
    return error.what();
  }
  return "accepted";
}

/// No field is at its default, so one that the schema leaves out would not come back.
Graph graph_of_every_op() {
  const ops::Window window{{2, 3}, {2, 1}, {1, 2}, {1, 0}, {0, 2}};
  std::vector<float> weights(4UL * 4 * 2 * 3);
  std::iota(weights.begin(), weights.end(), 0.1F);
  Graph graph;
  const ValueId x = graph.add("x \"é\"", ops::Input{{1, 8, 6, 6}, "float16"});
  const ValueId ids = graph.add("ids", ops::Input{{5}, "int64"});
  const ValueId filters = graph.add_constant("filters", {4, 4, 2, 3}, weights);
  const ValueId mask = graph.add_constant("mask", {}, {-kInfinity});
  const ValueId conv = graph.add("conv", ops::Conv{window, 2}, {x, filters}, "block");
  graph.add("up", ops::ConvTranspose{window, 2}, {conv, filters});
  graph.add("where", ops::Where{}, {x, x, mask});
  graph.add("less", ops::Binary{ops::BinaryFunction::less_equal}, {x, mask});
  graph.add("large", ops::Integers{{2}, {16777217, -0x1p53}});
  graph.add("matmul", ops::MatMul{}, {x, x});
  graph.add("lookup", ops::Embedding{}, {filters, ids});
  graph.add("total", ops::State{{1, 4, 3, 4}, "float16", "out"});
  const ValueId rows = graph.add("rows", ops::Input{{1, 32, 2, 4}});
  const ValueId keys = graph.add("keys", ops::Cache{"store", 3},
                                 {rows, graph.add("block", ops::Input{{}, "int64"})});
  graph.add("attention", ops::Attention{30},
            {rows, keys, keys, graph.add("seen", ops::Input{{1, 32, 96}})});
  graph.add("best", ops::PartialArgMax{64}, {graph.add("scores", ops::Input{{2, 100}})});
  for (const ops::Any& op : std::vector<ops::Any>{
           ops::Unary{ops::UnaryFunction::tanh}, ops::Clip{-kInfinity, 6}, ops::LeakyRelu{0.1F},
           ops::Power{3}, ops::Reduce{ops::ReduceFunction::max, {1, 3}}, ops::Softmax{2},
           ops::LayerNorm{3, 1e-12F}, ops::RmsNorm{2, 1e-6F}, ops::GroupNorm{4, 1e-3F},
           ops::MaxPool{window}, ops::AveragePool{window, {1, 0}, {0, 1}},
           ops::Resample{{{2, 9, {8, 0}, {1, 5}, {0.5F, 2}}}}, ops::Reshape{{8, 36}},
           ops::Transpose{{0, 2, 3, 1}}, ops::Broadcast{{3, 8, 6, 6}}, ops::Slice{1, 7, 3, -2},
           ops::Concat{3}, ops::Pad{{0, 0, 1, 2}, {0, 1, 0, 0}, 7},
           ops::Unsupported{"TopK", "no", {2}}}) {
    graph.add(op_name(op), op, {x});
  }
  graph.outputs = {{"out", conv, "float64"}, {"ids", ids, "int64"}};
  return graph;
}

TEST(GraphJson, EveryOpComesBackAsItWasWritten) {
  const Graph graph = graph_of_every_op();
  std::vector<bool> covered(std::variant_size_v<ops::Any>);
  for (const GraphNode& node : graph.nodes) covered[node.op.index()] = true;
  ASSERT_EQ(covered, std::vector(covered.size(), true));

  const std::string path = testing::TempDir() + "every op.json";
  write_graph(graph, path);
  EXPECT_TRUE(read_graph(path) == graph);
}

TEST(GraphJson, ReadsFilesAsPeopleSaveThem) {
  const Graph clean =
      parse_graph(graph_text(R"({"name": "y", "op": "softmax", "inputs": ["x"], "axis": 1})"), "");
  const std::string saved = graph_text(
      "// [[[[[[[[[[[[[[[[[[[[ \" \r\n"
      R"({"name": "y", "op": "Softmax", /* last */ "inputs": ["x"], "axis": "1"}  )");
  EXPECT_TRUE(parse_graph("\xEF\xBB\xBF" + saved, "") == clean);
}

TEST(GraphJson, ListsEveryFaultOnceWithTheNearestWord) {
  EXPECT_EQ(refusal_of(graph_text(R"(
                {"name": "a", "op": "sofmax", "inputs": ["x"]},
                {"name": "b", "op": "softmax", "inputs": ["x"], "axes": 1},
                {"name": "c", "op": "matmul", "inputs": ["x", "x"]},
                {"name": "y", "op": "add", "inputs": ["a", "c"]})")),
            "g.json: error[bad-graph]: a\n  unknown op `sofmax`\n  help: did you mean `softmax`?\n"
            "g.json: error[bad-graph]: b\n  unknown key `axes`\n  help: did you mean `axis`?\n"
            "g.json: error[bad-shape]: c\n  matmul of [2, 3], [2, 3]: the inner sizes differ");
}

TEST(GraphJson, RefusesBadNodesByCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"("op": "abs", "inputs": ["y"])", "cycle"},
      {R"("op": "abs", "inputs": ["nothing"])", "no node is named `nothing`"},
      {R"("op": "abs", "inputs": ["x"], "shape": [3, 2])", "the op gives [2, 3]"},
      {R"("op": "abs")", "it takes 1 operand"},
      {R"("op": "input", "shape": [0])", "must be positive"},
      {R"("op": "input", "shape": [-4])", "must be positive"},
      {R"("op": "input", "shape": [1.5])", "whole numbers"},
      {R"("op": "input", "shape": [1e300])", "whole numbers"},
      {R"("op": "input", "shape": [2000000000, 2000000000, 2000000000])", "elements"},
      {R"("op": "input", "dtype": "flaot32")", "did you mean `float32`?"},
      {R"("op": "constant", "shape": [3], "values": [1])", "1 values do not fill [3]"},
      {R"("op": "constant", "shape": [1000000000], "offset": 0)", "overrun the tensor file"},
      {R"("op": "slice", "inputs": ["x"], "start": 1, "count": 2)", "leaves its axis"},
      {R"("op": "slice", "inputs": ["x"], "step": 9000000000000000)", "`step` is out of range"},
      {R"("op": "softmax", "inputs": ["x"], "axis": -1)", "no axis -1"},
      {R"("op": "transpose", "inputs": ["x"], "permutation": [0, 0])", "each axis once"},
      {R"("op": "clip", "inputs": ["x"], "low": "nan")", "`low` is out of range"},
      {R"("op": "max_pool", "inputs": ["x"])", "[N, C, H, W]"}};
  for (const auto& [fields, cause] : cases) {
    EXPECT_PRED_FORMAT2(IsSubstring, cause,
                        refusal_of(graph_text(R"({"name": "y", )" + fields + "}")));
  }
}

TEST(GraphJson, RefusesWhatIsNoGraph) {
  EXPECT_PRED_FORMAT2(IsSubstring, "not JSON", refusal_of(""));
  EXPECT_PRED_FORMAT2(IsSubstring, "not JSON", refusal_of(graph_text("{").substr(0, 60)));
  EXPECT_PRED_FORMAT2(IsSubstring, "must be a JSON object", refusal_of("[1]"));
  EXPECT_PRED_FORMAT2(IsSubstring, "nests deeper", refusal_of(std::string(100000, '[')));
  EXPECT_PRED_FORMAT2(IsSubstring, "use a newer tilewright",
                      refusal_of(R"({"format_version": 2, "other": 1})"));
}

TEST(GraphJson, TensorsStayInsideTheFolder) {
  const std::string path = testing::TempDir() + "escape.json";
  write_file(testing::TempDir() + "escape.tensors", "abcd");
  const std::string rest = graph_text(R"({"name": "y", "op": "constant", "offset": 0})").substr(1);
  write_file(path, R"({"tensors": "escape.tensors", )" + rest);
  EXPECT_EQ(read_graph(path).size(), 2);
  write_file(path, R"({"tensors": ")" + testing::TempDir() + R"(escape.tensors", )" + rest);
  EXPECT_THROW(static_cast<void>(read_graph(path)), BadInput);
}

}  // namespace
}  // namespace tw
