#include "compiler/graph/arithmetic.h"

#include <algorithm>
#include <cmath>

#include "compiler/graph/dims.h"
#include "compiler/graph/patterns.h"

namespace tw {
namespace {

// In a double, since a graph that will be refused may have any size.
double multiply_adds_of(const Graph& graph, const GraphNode& node) {
  const auto shape = [&](std::size_t operand) { return graph[node.operands[operand]].shape; };
  const auto times = [](const Dims& dims, std::int64_t each) {
    return static_cast<double>(volume(dims)) * static_cast<double>(each);
  };
  if (is_any<ops::MatMul>(node)) return times(node.shape, shape(0).back());
  if (is_any<ops::Conv>(node)) return times(node.shape, volume(shape(1)) / shape(1).front());
  if (is_any<ops::ConvTranspose>(node)) return times(shape(0), volume(shape(1)) / shape(1).front());
  if (is_any<ops::Attention>(node))
    return times(shape(0), shape(1)[1]) + times(node.shape, shape(1)[1]);
  return 0;
}

}  // namespace

std::int64_t multiply_adds(const Graph& graph) {
  std::vector<bool> varies;
  double total = 0;
  for (const GraphNode& node : graph.nodes) {
    varies.push_back(is_any<ops::Input, ops::State>(node) ||
                     std::ranges::any_of(node.operands, [&](ValueId id) { return varies[id]; }));
    if (varies.back()) total += node.own_share * multiply_adds_of(graph, node);
  }
  return std::llround(std::min(total, 0x1p62));
}

}  // namespace tw
