#include "compiler/decoder/rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/graph/dims.h"
#include "compiler/graph/patterns.h"
#include "support/error.h"

namespace tw {
namespace {

Dims after(std::int64_t first, Dims dims) {
  dims.insert(dims.begin(), first);
  return dims;
}

/// `op` for operands that have one more axis in front.
ops::Any past_first_axis(ops::Any op, std::int64_t rows) {
  const auto shift = [](Dims& axes) {
    for (std::int64_t& axis : axes) ++axis;
  };
  std::visit(
      [&](auto& kind) {
        if constexpr (requires { kind.shape; }) kind.shape = after(rows, kind.shape);
        if constexpr (requires { kind.axis; }) ++kind.axis;
        if constexpr (requires { kind.axes; }) shift(kind.axes);
        if constexpr (requires { kind.permutation; }) {
          shift(kind.permutation);
          kind.permutation = after(0, kind.permutation);
        }
      },
      op);
  return op;
}

bool can_take_rows(const GraphNode& node, const std::vector<RowValue>& operands) {
  if (is_any<ops::Embedding>(node)) return !operands[0].varies;
  return is_pointwise(node) ||
         is_any<ops::MatMul, ops::Reduce, ops::Softmax, ops::LayerNorm, ops::RmsNorm, ops::Reshape,
                ops::Transpose, ops::Broadcast, ops::Slice, ops::Concat, ops::Unsupported>(node);
}

}  // namespace

RowValue add_for_each_row(Graph& graph, const GraphNode& node, std::vector<RowValue> operands,
                          std::int64_t rows, const std::string& prefix) {
  const bool varies = std::ranges::any_of(operands, &RowValue::varies);
  if (varies && !can_take_rows(node, operands)) {
    throw Refusal(Problem{
        .rule = "unsupported-op",
        .subject = node.source,
        .message = fmt::format("a decoder cannot apply {} to each token", op_name(node.op))});
  }
  const std::string name = prefix + node.name;
  const bool broadcasts = is_pointwise(node) || is_any<ops::MatMul, ops::Broadcast>(node);
  std::vector<ValueId> ids;
  for (const auto [id, own_rows] : operands) {
    const Dims shape = graph[id].shape;
    ids.push_back(id);
    if (own_rows && broadcasts && shape.size() <= node.shape.size()) {
      const Dims own = with_rank({shape.begin() + 1, shape.end()}, node.shape.size());
      ids.back() = graph.add(name + ".rank", ops::Reshape{after(rows, own)}, {id}, node.source);
    } else if (varies && !own_rows && is_any<ops::Concat>(node)) {
      ids.back() = graph.add(name + ".rows", ops::Broadcast{after(rows, shape)}, {id}, node.source);
    }
  }
  return {graph.add(name, varies ? past_first_axis(node.op, rows) : node.op, std::move(ids),
                    node.source),
          varies};
}

}  // namespace tw
