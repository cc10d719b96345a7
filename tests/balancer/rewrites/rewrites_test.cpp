#include <fmt/core.h>
#include <gtest/gtest.h>
#include "backends/platform.h"
#include "balancer/rewrites/rewrites.h"
#include "ir/text/stage_text.h"

namespace tw {
namespace {

struct Example {
  std::string_view rewrite;
  std::string before;
  std::string after;
  std::string target = "n150";
};

const std::vector<Example> kExamples{
    {"transpose", R"(
nodes:
  x: {shape: [1, 2, 2]}
  y: {type: exp, inputs: [x], input_0_tms: [transpose], shape: [1, 2, 2]}
outputs:
  out: {from: y}
)", R"(@)"},
    {"hoist", R"(
nodes:
  x: {}
  w: {constant: true}
  scaled: {type: exp, inputs: [w]}
  y: {type: add, inputs: [x, scaled]}
outputs:
  out: {from: y}
)", R"(@)"},
    {"absorb", R"(
nodes:
  x: {shape: [1, 4, 4]}
  w: {constant: true, shape: [1, 4, 4]}
  product: {type: matmul, inputs: [x, w], shape: [1, 4, 4]}
  y: {type: gelu, inputs: [product], shape: [1, 4, 4]}
outputs:
  out: {from: y}
)", R"(@)"},
    {"fuse", R"(
nodes:
  x: {shape: [1, 4, 4]}
  z: {shape: [1, 4, 4]}
  sum: {type: add, inputs: [x, z], shape: [1, 4, 4]}
  y: {type: exp, inputs: [sum], shape: [1, 4, 4]}
outputs:
  out: {from: y}
)", R"(@)"},
    {"untilize", R"(
nodes:
  x: {}
  y: {type: exp, inputs: [x]}
outputs:
  plain: {from: y, loc: host, untilize: true}
  tiled: {from: y}
)", R"(@)"},
    {"split-sums", R"(
nodes:
  x: {shape: [1, 1, 1024]}
  w: {constant: true, shape: [1, 1024, 1]}
  y: {type: matmul, inputs: [x, w]}
outputs:
  out: {from: y}
)", R"(@)"},
    {"split-columns", R"(
nodes:
  x: {shape: [1, 1, 64]}
  w: {constant: true, shape: [1, 64, 128]}
  y: {type: matmul, inputs: [x, w], shape: [1, 1, 128]}
outputs:
  out: {from: y}
)", R"(@)"},
    {"slice-splices", R"(
nodes:
  x: {shape: [1, 1, 512]}
  z: {shape: [1, 1, 512]}
  joined: {type: splice, axis: c, ranges: [[0, 512], [0, 512]], inputs: [x, z], shape: [1, 1, 1024]}
  y: {type: exp, inputs: [joined], shape: [1, 1, 1024]}
outputs:
  out: {from: y}
)", R"(@)"},
    {"split-lookups", R"(
nodes:
  table: {constant: true, layout: flat, shape: [1, 4, 1]}
  ids: {df: RawUInt32, shape: [1, 1, 1]}
  y: {type: embedding, inputs: [table, ids], shape: [1, 512, 1]}
outputs:
  out: {from: y}
)", R"(@)"},
    {"relay", R"(
nodes:
  x: {shape: [1, 2, 2]}
  v: {constant: true, shape: [1, 2, 2]}
  w: {constant: true, shape: [1, 2, 2]}
  first: {type: matmul, inputs: [x, v], shape: [1, 2, 2]}
  second: {type: matmul, inputs: [first, w], shape: [1, 2, 2]}
outputs:
  out: {from: second}
)", R"(@)", "n300"},
};

/// Text holds no values, and a rewrite that cuts a constant needs some.
Dataflow with_zeros(Dataflow dataflow) {
  for (Node& node : dataflow.nodes) {
    if (auto* host = std::get_if<HostTensor>(&node.what); host != nullptr && host->constant)
      host->data = std::make_shared<Tensor>(Tensor::zeros(node.shape));
  }
  return dataflow;
}

TEST(Rewrites, EachHasAnExampleThatItChangesAsShown) {
  for (const Rewrite& rewrite : rewrites()) {
    const auto example = std::ranges::find(kExamples, rewrite.name, &Example::rewrite);
    ASSERT_NE(example, kExamples.end()) << rewrite.name;
    const Platform target = load_platform(example->target);
    const Dataflow after = rewrite.apply(with_zeros(parse_dataflow(example->before)), {target, 64});
    verify(after);
    fmt::print("@@{}\n{}@@\n", rewrite.name, to_text(after));
    EXPECT_NE(example->before, example->after);
    EXPECT_EQ("\n" + to_text(after), example->after) << rewrite.name;
  }
}

}  // namespace



}  // namespace tw
