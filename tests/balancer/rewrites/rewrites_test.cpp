#include "balancer/rewrites/rewrites.h"

#include <gtest/gtest.h>

#include "backends/platform.h"
#include "ir/text/stage_text.h"

namespace tw {
namespace {

struct Example {
  std::string_view rewrite;
  std::string before;
  std::string after;
  std::string target = "n150";
  std::unordered_map<std::string, double> periods;
};

const std::vector<Example> kExamples{
    {"transpose", R"(
nodes:
  x: {shape: [1, 2, 2]}
  res: {type: add, inputs: [x, x], input_1_tms: [transpose], shape: [1, 2, 2]}
outputs:
  out: {from: res}
)",
     R"(
nodes:
  x: {shape: [1, 2, 2]}
  x.transpose: {type: nop, inputs: [x], input_0_tms: [transpose], shape: [1, 2, 2]}
  res: {type: add, inputs: [x, x.transpose], shape: [1, 2, 2]}
outputs:
  out: {from: res}
)"},
    {"hoist", R"(
nodes:
  x: {}
  w: {constant: true}
  scaled: {type: exp, inputs: [w]}
  res: {type: add, inputs: [x, scaled]}
outputs:
  out: {from: res}
)",
     R"(
nodes:
  x: {}
  w: {constant: true}
  scaled: {type: exp, inputs: [w], once: true}
  res: {type: add, inputs: [x, scaled]}
outputs:
  out: {from: res}
)"},
    {"absorb", R"(
nodes:
  x: {shape: [1, 4, 4]}
  w: {constant: true, shape: [1, 4, 4]}
  product: {type: matmul, inputs: [x, w], shape: [1, 4, 4]}
  res: {type: gelu, inputs: [product], shape: [1, 4, 4]}
outputs:
  out: {from: res}
)",
     R"(
nodes:
  x: {shape: [1, 4, 4]}
  w: {constant: true, shape: [1, 4, 4]}
  product: {type: matmul, attributes: {sfpu_op: gelu}, inputs: [x, w], shape: [1, 4, 4], absorbed: [res, ""]}
outputs:
  out: {from: product}
)"},
    {"fuse", R"(
nodes:
  x: {shape: [1, 4, 4]}
  z: {shape: [1, 4, 4]}
  sum: {type: add, inputs: [x, z], shape: [1, 4, 4]}
  res: {type: exp, inputs: [sum], shape: [1, 4, 4]}
outputs:
  out: {from: res}
)",
     R"(
nodes:
  x: {shape: [1, 4, 4]}
  z: {shape: [1, 4, 4]}
  res: {type: fused_op, inputs: [x, z], steps: [
      {type: add, name: sum, size: [4, 4], inputs: [{input: 0}, {input: 1}]}, 
      {type: exp, name: res, size: [4, 4], inputs: [{step: 0}]}], shape: [1, 4, 4], absorbed: [sum, ""]}
outputs:
  out: {from: res}
)"},
    {"scale-later", R"(
nodes:
  x: {shape: [1, 4, 4]}
  factors: {shape: [1, 4, 1]}
  v: {shape: [1, 4, 1]}
  scaled: {type: fused_op, inputs: [x, factors], input_1_tms: [broadcast: {c: 4}], steps: [
      {type: multiply, name: scaled, size: [4, 4], inputs: [{input: 0}, {input: 1, tile_broadcast: c}]}], shape: [1, 4, 4]}
  product: {type: matmul, inputs: [scaled, v], shape: [1, 4, 1]}
  res: {type: exp, inputs: [product], shape: [1, 4, 1]}
outputs:
  out: {from: res}
)",
     R"(
nodes:
  x: {shape: [1, 4, 4]}
  factors: {shape: [1, 4, 1]}
  v: {shape: [1, 4, 1]}
  product: {type: matmul, inputs: [x, v], shape: [1, 4, 1]}
  scaled: {type: fused_op, inputs: [product, factors], steps: [
      {type: multiply, name: scaled, size: [4, 1], inputs: [{input: 0}, {input: 1, tile_broadcast: c}]}], shape: [1, 4, 1]}
  res: {type: exp, inputs: [scaled], shape: [1, 4, 1]}
outputs:
  out: {from: res}
)"},
    {"fuse-sweeps",
     R"(
nodes:
  x: {shape: [1, 4, 4]}
  ones: {constant: true, shape: [1, 4, 1]}
  sum: {type: matmul, inputs: [x, ones], shape: [1, 4, 1]}
  inverse: {type: reciprocal, inputs: [sum], shape: [1, 4, 1]}
  res: {type: fused_op, inputs: [x, inverse], input_1_tms: [broadcast: {c: 4}], steps: [
      {type: multiply, name: res, size: [4, 4], inputs: [{input: 0}, {input: 1, tile_broadcast: c}]}], shape: [1, 4, 4]}
outputs:
  out: {from: res}
)",
     R"(
nodes:
  x: {shape: [1, 4, 4]}
  ones: {constant: true, shape: [1, 4, 1]}
  res: {type: fused_op, inputs: [x, ones, x], steps: [
      {type: matmul, name: sum, size: [4, 1], inputs: [{input: 0}, {input: 1}]}, 
      {type: reciprocal, name: inverse, size: [4, 1], inputs: [{step: 0}]}, 
      {type: multiply, name: res, size: [4, 4], inputs: [{input: 2}, {step: 1, tile_broadcast: c}]}], shape: [1, 4, 4], absorbed: [sum, "", inverse, ""]}
outputs:
  out: {from: res}
)",
     "n150",
     {{"inverse", 50'000}, {"res", 50'000}}},
    {"spread-heads",
     R"(
nodes:
  x: {shape: [12, 1, 1]}
  weights: {type: exp, inputs: [x], shape: [12, 1, 1]}
  res: {type: matmul, inputs: [weights, x], shape: [12, 1, 1]}
outputs:
  out: {from: res}
)",
     R"(
nodes:
  x: {shape: [12, 1, 1]}
  weights: {type: exp, inputs: [x], input_0_tms: [vstack: 3], shape: [4, 3, 1]}
  res: {type: matmul, inputs: [weights, x], input_0_tms: [vslice: 3], shape: [12, 1, 1]}
outputs:
  out: {from: res}
)",
     "n150",
     {{"weights", 10'000}}},
    {"untilize", R"(
nodes:
  x: {}
  res: {type: exp, inputs: [x]}
outputs:
  plain: {from: res, loc: host, untilize: true}
  tiled: {from: res}
)",
     R"(
nodes:
  x: {}
  res: {type: exp, inputs: [x]}
  res.untilize: {type: nop, inputs: [res]}
outputs:
  plain: {from: res.untilize, loc: host, untilize: true}
  tiled: {from: res}
)"},
    {"split-sums", R"(
nodes:
  x: {shape: [1, 1, 1024]}
  w: {constant: true, shape: [1, 1024, 1]}
  res: {type: matmul, inputs: [x, w]}
outputs:
  out: {from: res}
)",
     R"(
nodes:
  x: {shape: [1, 1, 1024]}
  res.term0.input: {type: splice, axis: z, ranges: [[0, 1]], inputs: [x], input_0_tms: [hslice: 4], shape: [1, 1, 256]}
  w.term0: {constant: true, shape: [1, 256, 1]}
  res.term0: {type: matmul, inputs: [res.term0.input, w.term0]}
  res.term1.input: {type: splice, axis: z, ranges: [[1, 1]], inputs: [x], input_0_tms: [hslice: 4], shape: [1, 1, 256]}
  w.term1: {constant: true, shape: [1, 256, 1]}
  res.term1: {type: matmul, inputs: [res.term1.input, w.term1]}
  res.sum1: {type: add, inputs: [res.term0, res.term1]}
  res.term2.input: {type: splice, axis: z, ranges: [[2, 1]], inputs: [x], input_0_tms: [hslice: 4], shape: [1, 1, 256]}
  w.term2: {constant: true, shape: [1, 256, 1]}
  res.term2: {type: matmul, inputs: [res.term2.input, w.term2]}
  res.sum2: {type: add, inputs: [res.sum1, res.term2]}
  res.term3.input: {type: splice, axis: z, ranges: [[3, 1]], inputs: [x], input_0_tms: [hslice: 4], shape: [1, 1, 256]}
  w.term3: {constant: true, shape: [1, 256, 1]}
  res.term3: {type: matmul, inputs: [res.term3.input, w.term3]}
  res: {type: add, inputs: [res.sum2, res.term3]}
outputs:
  out: {from: res}
)"},
    {"split-columns", R"(
nodes:
  x: {shape: [1, 1, 64]}
  w: {constant: true, shape: [1, 64, 128]}
  res: {type: matmul, inputs: [x, w], shape: [1, 1, 128]}
outputs:
  out: {from: res}
)",
     R"(
nodes:
  x: {shape: [1, 1, 64]}
  w.part0: {constant: true, shape: [1, 64, 32]}
  res.part0: {type: matmul, inputs: [x, w.part0], shape: [1, 1, 32]}
  w.part1: {constant: true, shape: [1, 64, 32]}
  res.part1: {type: matmul, inputs: [x, w.part1], shape: [1, 1, 32]}
  w.part2: {constant: true, shape: [1, 64, 32]}
  res.part2: {type: matmul, inputs: [x, w.part2], shape: [1, 1, 32]}
  w.part3: {constant: true, shape: [1, 64, 32]}
  res.part3: {type: matmul, inputs: [x, w.part3], shape: [1, 1, 32]}
  res.join: {type: splice, axis: z, ranges: [[0, 1], [0, 1], [0, 1], [0, 1]], inputs: [res.part0, res.part1, res.part2, res.part3], shape: [4, 1, 32]}
  res: {type: nop, inputs: [res.join], input_0_tms: [hstack: 4], shape: [1, 1, 128]}
outputs:
  out: {from: res}
)"},
    {"slice-splices", R"(
nodes:
  x: {shape: [1, 1, 512]}
  z: {shape: [1, 1, 512]}
  joined: {type: splice, axis: c, ranges: [[0, 512], [0, 512]], inputs: [x, z], shape: [1, 1, 1024]}
  res: {type: exp, inputs: [joined], shape: [1, 1, 1024]}
outputs:
  out: {from: res}
)",
     R"(
nodes:
  x: {shape: [1, 1, 512]}
  z: {shape: [1, 1, 512]}
  joined: {type: splice, axis: z, ranges: [[0, 1], [0, 1]], inputs: [x, z], shape: [2, 1, 512]}
  res: {type: exp, inputs: [joined], input_0_tms: [hstack: 2], shape: [1, 1, 1024]}
outputs:
  out: {from: res}
)"},
    {"split-lookups", R"(
nodes:
  table: {constant: true, layout: flat, shape: [1, 4, 1]}
  ids: {df: RawUInt32}
  res: {type: embedding, inputs: [table, ids], shape: [1, 512, 1]}
outputs:
  out: {from: res}
host_inputs:
  - {name: ids, queue: ids, shape: [16384], dtype: int64, steps: [], extent: [1, 1, 16384]}
host_outputs: []
)",
     R"(
nodes:
  table: {constant: true, layout: flat, shape: [1, 4, 1]}
  ids: {df: RawUInt32}
  res: {type: embedding, inputs: [table, ids], shape: [1, 288, 1]}
  table.part1: {constant: true, layout: flat, shape: [1, 4, 1]}
  ids.part1: {df: RawUInt32}
  res.part1: {type: embedding, inputs: [table.part1, ids.part1], shape: [1, 224, 1]}
  res.join: {type: splice, axis: r, ranges: [[0, 288], [0, 224]], inputs: [res, res.part1], shape: [1, 512, 1]}
outputs:
  out: {from: res.join}
host_inputs:
  - name: ids
    shape: [16384]
    dtype: int64
    queue: ids
    steps: [{crop: [0, 0, 0, 0, 0, 7168]}]
    extent: [1, 1, 9216]
  - name: ids
    shape: [16384]
    dtype: int64
    queue: ids.part1
    steps: [{crop: [0, 0, 9216, 0, 0, 0]}]
    extent: [1, 1, 7168]
host_outputs:
)"},
    {"relay", R"(
nodes:
  x: {shape: [1, 2, 2]}
  v: {constant: true, shape: [1, 2, 2]}
  w: {constant: true, shape: [1, 2, 2]}
  first: {type: matmul, inputs: [x, v], shape: [1, 2, 2]}
  second: {type: matmul, inputs: [first, w], shape: [1, 2, 2]}
outputs:
  out: {from: second}
)",
     R"(
nodes:
  x: {shape: [1, 2, 2]}
  v: {constant: true, shape: [1, 2, 2]}
  w: {constant: true, shape: [1, 2, 2]}
  first: {type: matmul, inputs: [x, v], shape: [1, 2, 2]}
  first.relay: {type: nop, inputs: [first], relay_streams: 14, shape: [1, 2, 2]}
  second: {type: matmul, inputs: [first.relay, w], shape: [1, 2, 2]}
outputs:
  out: {from: second}
)",
     "n300"},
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
    const Dataflow after =
        rewrite.apply(with_zeros(parse_dataflow(example->before)),
                      {.target = target, .microbatch = 64, .periods = example->periods});
    verify(after);
    EXPECT_NE(to_text(parse_dataflow(example->before)), to_text(after)) << rewrite.name;
    EXPECT_EQ("\n" + to_text(after), example->after) << rewrite.name;
  }
}

}  // namespace

}  // namespace tw
