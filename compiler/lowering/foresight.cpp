#include "compiler/lowering/foresight.h"

#include "compiler/graph/patterns.h"
#include "compiler/lowering/long_vectors.h"

namespace tw::lowering {
namespace {

bool wants_image(const GraphNode& reader, const Foresight& beyond, const Dims& shape) {
  if (shape.size() < 3) return false;
  if (is_any<ops::Conv, ops::ConvTranspose, ops::MaxPool, ops::AveragePool>(reader)) return true;
  if (reader.as<ops::Reshape>() != nullptr)
    return beyond.image && shape[0] == reader.shape[0] && shape[1] == reader.shape[1];
  return beyond.image && shape.size() == reader.shape.size() &&
         (is_pointwise(reader) ||
          is_any<ops::GroupNorm, ops::Resample, ops::Slice, ops::Concat, ops::Pad>(reader));
}

bool only_shifts(const Graph& graph, const GraphNode& reader) {
  return is_layout(reader) ||
         (is(reader, ops::Binary{ops::BinaryFunction::add}) && is_known(graph, reader.operands[1]));
}

std::int64_t wanted_head_size(const GraphNode& reader, const Foresight& beyond, const Dims& shape) {
  constexpr std::int64_t kSmallestHead = 8;  // Below this, a tile for each is mostly padding.
  if (shape.empty() || reader.shape.empty()) return 0;
  const std::int64_t width = reader.shape.back();
  std::int64_t head = 0;
  if (reader.as<ops::Reshape>() != nullptr && width < shape.back()) {
    head = beyond.head_size > 0 ? beyond.head_size : width;
  } else if (is_pointwise(reader) || is_any<ops::Reshape, ops::Slice>(reader)) {
    head = beyond.head_size;
  }
  return head >= kSmallestHead && shape.back() % head == 0 ? head : 0;
}

bool is_gelu(const GraphNode& node) {
  return is(node, ops::Unary{ops::UnaryFunction::gelu}) ||
         is(node, ops::Unary{ops::UnaryFunction::gelu_tanh});
}

/// The first operand of `node`, seen through changes of layout and added constants.
ValueId unshifted_operand(const Graph& graph, const GraphNode& node) {
  ValueId id = node.operands.front();
  while (only_shifts(graph, graph[id])) id = graph[id].operands.front();
  return id;
}

}  // namespace

std::vector<Foresight> look_ahead(const Graph& graph) {
  std::vector<Foresight> ahead(graph.nodes.size());
  for (const GraphOutput& output : graph.outputs) ahead[output.value].returned = true;
  const std::vector<bool> wrapped = wrapped_values(graph);
  for (ValueId id = graph.size(); id-- > 0;) {
    ahead[id].wrapped = wrapped[id];
    if (is_gelu(graph[id])) {
      const ValueId from = unshifted_operand(graph, graph[id]);
      ahead[from].compounds = is_any<ops::Conv, ops::MatMul>(graph[from]) &&
                              is_gelu(graph[unshifted_operand(graph, graph[from])]);
    }
    for (const ValueId operand : graph[id].operands) {
      Foresight& own = ahead[operand];
      own.returned = own.returned || (ahead[id].returned && only_shifts(graph, graph[id]));
      own.image = own.image || wants_image(graph[id], ahead[id], graph[operand].shape);
      if (own.head_size == 0)
        own.head_size = wanted_head_size(graph[id], ahead[id], graph[operand].shape);
    }
  }
  return ahead;
}

}  // namespace tw::lowering
