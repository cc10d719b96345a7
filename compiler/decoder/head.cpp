#include "compiler/decoder/head.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "compiler/decoder/token_model.h"
#include "compiler/graph/patterns.h"
#include "compiler/lowering/tiles/tiling.h"
#include "compiler/passes/prune.h"
#include "support/arithmetic.h"

namespace tw {
namespace {

constexpr std::int64_t kRowOfCores = 8;
/// Their 24 cores load 8 DRAM banks evenly, and 12.
constexpr std::int64_t kLevelPieces = 3;
constexpr std::int64_t kLongestRun = ops::PartialArgMax::kLongestLane;  // In tiles.

struct Head {
  GraphNode product;
  ops::Constant weights;
  std::optional<ops::Constant> bias;
};

std::optional<Head> head_behind(const Graph& graph, ValueId logits) {
  const std::int64_t count = graph[logits].shape.at(0);
  const GraphNode& last = behind<ops::Reshape>(graph, logits);
  const auto* bias = is(last, ops::Binary{ops::BinaryFunction::add})
                         ? graph[last.operands[1]].as<ops::Constant>()
                         : nullptr;
  const GraphNode& product = bias != nullptr ? behind<ops::Reshape>(graph, last.operands[0]) : last;
  const auto* weights =
      is_any<ops::MatMul>(product) ? graph[product.operands[1]].as<ops::Constant>() : nullptr;
  if (weights == nullptr || weights->shape.size() != 2 || weights->shape[1] != count ||
      (bias != nullptr && bias->shape != Dims{count}))
    return std::nullopt;
  return Head{product, *weights, bias != nullptr ? std::optional(*bias) : std::nullopt};
}

/// Columns of a matrix or a vector, each less the mean of its whole row.
ops::Constant centred_columns(const ops::Constant& whole, std::int64_t first, std::int64_t count) {
  const std::int64_t cols = whole.shape.back();
  const std::int64_t rows = std::ssize(*whole.values) / cols;
  std::vector<float> values;
  values.reserve(rows * count);
  for (std::int64_t row = 0; row < rows; ++row) {
    const auto own = std::span(*whole.values).subspan(row * cols, cols);
    const auto mean =
        static_cast<float>(std::reduce(own.begin(), own.end(), 0.0) / static_cast<double>(cols));
    for (std::int64_t col = first; col < first + count; ++col)
      values.push_back(own[col < cols ? col : 0] - mean);
  }
  return {{rows, count}, std::make_shared<const std::vector<float>>(std::move(values))};
}

}  // namespace

Graph with_head_in_pieces(Graph graph) {
  const auto output = std::ranges::find(graph.outputs, decoder_names::kLogits, &GraphOutput::name);
  const auto name_of = [](std::int64_t piece) {
    return decoder_names::numbered(decoder_names::kLogits, piece);
  };
  const std::optional<Head> head = head_behind(graph, output->value);
  if (!head) {
    output->name = name_of(0);
    return graph;
  }
  graph.outputs.erase(output);
  const auto& [product, weights, bias] = *head;
  // A small head takes less time than an epoch's switch, however it is read.
  const std::int64_t tiles = ceil_div(weights.shape[1], kTileSide);
  const std::int64_t pieces = std::max<std::int64_t>(tiles > kLongestRun ? kLevelPieces : 1,
                                                     ceil_div(tiles, kRowOfCores * kLongestRun));
  const std::int64_t runs = std::min(tiles, kRowOfCores);
  // A long run must be made in a few equal bands, which a prime number of tiles would forbid.
  constexpr std::int64_t kBands = 4;
  std::int64_t run = lowering::tiles_for(Axis::c, ceil_div(weights.shape[1], pieces * runs));
  if (run > kTileSide) run = ceil_div(run, kBands) * kBands;
  const std::int64_t width = runs * run * kTileSide;
  for (std::int64_t piece = 0; piece < pieces; ++piece) {
    const std::string name = decoder_names::numbered(product.name, piece);
    const auto add = [&](const char* suffix, ops::Any op, std::vector<ValueId> operands = {}) {
      return graph.add(name + suffix, std::move(op), std::move(operands), product.source);
    };
    ValueId id =
        add("", product.op,
            {product.operands[0], add(".weights", centred_columns(weights, piece * width, width))});
    if (bias) {
      id = add(".biased", ops::Binary{ops::BinaryFunction::add},
               {id, add(".bias", centred_columns(*bias, piece * width, width))});
    }
    graph.outputs.push_back({name_of(piece), add(".flat", ops::Reshape{{width}}, {id})});
  }
  return pruned(std::move(graph));
}

ops::PartialArgMax argmax_for(std::int64_t logits) {
  const int tiles = lowering::tiles_for(Axis::c, logits);
  const std::int64_t least =
      std::max(std::min<std::int64_t>(tiles, kRowOfCores), ceil_div(tiles, kLongestRun));
  const std::vector<int> runs = divisors(tiles);
  return {std::int64_t{tiles / *std::ranges::lower_bound(runs, least)} * kTileSide};
}

}  // namespace tw
