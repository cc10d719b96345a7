#include "compiler/decoder/head.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "compiler/decoder/token_model.h"
#include "compiler/graph/patterns.h"
#include "compiler/lowering/tiles/tiling.h"
#include "compiler/passes/prune.h"
#include "support/arithmetic.h"

namespace tw {
namespace {

ops::Constant centred(const ops::Constant& weights, std::int64_t width) {
  const std::int64_t rows = weights.shape[0];
  const std::int64_t cols = weights.shape[1];
  std::vector<float> values;
  values.reserve(rows * width);
  for (std::int64_t row = 0; row < rows; ++row) {
    const auto own = std::span(*weights.values).subspan(row * cols, cols);
    const auto mean = static_cast<float>(std::accumulate(own.begin(), own.end(), 0.0) /
                                         static_cast<double>(cols));
    for (const float value : own) values.push_back(value - mean);
    values.resize((row + 1) * width, own.front() - mean);
  }
  return {{rows, width}, std::make_shared<const std::vector<float>>(std::move(values))};
}

}  // namespace

Graph with_head_prepared(Graph graph) {
  GraphOutput& output =
      *std::ranges::find(graph.outputs, decoder_names::kLogits, &GraphOutput::name);
  const GraphNode last = behind<ops::Reshape>(graph, output.value);
  const bool biased =
      is(last, ops::Binary{ops::BinaryFunction::add}) && is_known(graph, last.operands[1]);
  const GraphNode product = biased ? behind<ops::Reshape>(graph, last.operands[0]) : last;
  if (!is_any<ops::MatMul>(product)) return graph;
  const GraphNode weights = graph[product.operands[1]];
  const Dims logits = graph[output.value].shape;
  if (!is_any<ops::Constant>(weights) || weights.shape.size() != 2 ||
      logits != Dims{weights.shape[1]})
    return graph;

  const std::int64_t width =
      biased ? logits[0] : std::int64_t{lowering::tiles_for(Axis::c, logits[0])} * kTileSide;
  ValueId id = graph.add(weights.name, centred(*weights.as<ops::Constant>(), width));
  id = graph.add(product.name, product.op, {product.operands[0], id}, product.source);
  if (biased) id = graph.add(last.name, last.op, {id, last.operands[1]}, last.source);
  output.value = graph.add(product.name + ".flat", ops::Reshape{{width}}, {id}, product.source);
  return pruned(std::move(graph));
}

std::int64_t lanes_for(std::int64_t logits) {
  constexpr int kRowOfCores = 8;
  const int tiles = lowering::tiles_for(Axis::c, logits);
  const int least = std::max(std::min(tiles, kRowOfCores), ceil_div(tiles, int{ops::kLongestLane}));
  const std::vector<int> widths = divisors(tiles);
  return std::int64_t{*std::ranges::lower_bound(widths, least)} * kTileSide;
}

}  // namespace tw
