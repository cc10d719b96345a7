#include "compiler/lowering/long_vectors.h"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <utility>

#include "compiler/graph/dims.h"
#include "compiler/graph/patterns.h"

namespace tw::lowering {
namespace {

constexpr std::int64_t kShortestWrapped = 2048;

bool is_long(const Dims& shape) {
  return !shape.empty() && shape.back() >= kShortestWrapped &&
         2 * (volume(shape) / shape.back()) <= kTileSide;
}

// The rows that take the fewest tiles. Of equals, the squarest spreads over the most cores.
std::int64_t best_rows(std::int64_t length) {
  const auto tiles = [length](std::int64_t rows) {
    return std::int64_t{tiles_for(Axis::r, rows)} * tiles_for(Axis::c, length / rows);
  };
  std::int64_t best = 1;
  for (std::int64_t rows = 2; rows * rows <= length; ++rows) {
    if (length % rows == 0 && tiles(rows) <= tiles(best)) best = rows;
  }
  return best;
}

bool takes_any_tiling(const GraphNode& node) {
  return is_pointwise(node) ||
         is_any<ops::Input, ops::Reshape, ops::Reduce, ops::Softmax, ops::LayerNorm, ops::RmsNorm>(
             node);
}

}  // namespace

std::optional<Tiling> wrapped_tiling(const Dims& shape) {
  if (!is_long(shape)) return std::nullopt;
  const std::int64_t length = shape.back();
  const std::int64_t rows = best_rows(length);
  Tiling tiling = packed({Digit::strided(Axis::z, volume(shape) / length),
                          Digit::strided(Axis::r, rows), Digit::strided(Axis::c, length / rows)});
  if (2 * tiling.shape.tiles() > tiles_for(Axis::c, length)) return std::nullopt;
  return tiling;
}

std::vector<bool> wrapped_values(const Graph& graph) {
  boost::disjoint_sets_with_storage<> alike(graph.nodes.size());
  std::vector<ValueId> unwrapped;
  for (ValueId id = 0; id < graph.size(); ++id) {
    const GraphNode& node = graph[id];
    const bool across_vectors =
        is_any<ops::Softmax>(node) && node.as<ops::Softmax>()->axis + 1 < std::ssize(node.shape);
    if (!is_long(node.shape) || !takes_any_tiling(node) || across_vectors) unwrapped.push_back(id);
    for (const ValueId operand : node.operands) {
      const Dims& from = graph[operand].shape;
      if (is_known(graph, operand)) continue;
      if (is_any<ops::Reshape>(node) &&
          !(is_long(from) && is_long(node.shape) && from.back() == node.shape.back())) {
        unwrapped.insert(unwrapped.end(), {id, operand});
      } else if (is_long(from) && !(is_any<ops::Reduce>(node) && node.shape.back() == 1)) {
        alike.union_set(id, operand);
      }
    }
  }
  std::vector<bool> set_is_wrapped(graph.nodes.size(), true);
  for (const ValueId id : unwrapped) set_is_wrapped[alike.find_set(id)] = false;
  std::vector<bool> wrapped;
  for (ValueId id = 0; id < graph.size(); ++id)
    wrapped.push_back(set_is_wrapped[alike.find_set(id)]);
  return wrapped;
}

}  // namespace tw::lowering
