#include <algorithm>
#include <utility>

#include "compiler/graph/dims.h"
#include "compiler/graph/evaluate.h"
#include "compiler/passes/patterns.h"
#include "compiler/passes/rules.h"

namespace tw::rules {
namespace {

/// A few lines of a model can ask for gigabytes or hours. Past these, the op is left to the chip.
constexpr std::int64_t kMaxNewElements = std::int64_t{1} << 24;
constexpr std::int64_t kMaxSteps = std::int64_t{1} << 31;

std::int64_t steps_per_element(const GraphNode& node, std::span<const ops::Constant> operands) {
  return std::visit(
      [&]<class Kind>(const Kind& op) -> std::int64_t {
        if constexpr (std::is_same_v<Kind, ops::MatMul>) return operands[0].shape.back();
        if constexpr (requires { op.window; }) {
          return operands.size() == 1 ? volume(op.window.kernel)
                                      : volume(operands[1].shape) / node.shape[1];
        }
        return 1;
      },
      node.op);
}

bool repeats_along(const ops::Constant& constant, std::size_t axis) {
  const std::int64_t run = row_major_strides(constant.shape)[axis];
  const std::int64_t block = run * constant.shape[axis];
  for (auto first = constant.values->begin(); first != constant.values->end(); first += block) {
    if (!std::equal(first + run, first + block, first)) return false;
  }
  return true;
}

ValueId shrunk(Rewriter& graph, ValueId id) {
  const GraphNode original = graph[id];
  for (std::size_t axis = 0; axis < original.shape.size(); ++axis) {
    if (original.shape[axis] > 1 && repeats_along(*graph.constant(id), axis)) {
      id = graph.emit_part(original, ops::Slice{.axis = static_cast<std::int64_t>(axis)}, {id});
    }
  }
  return id;
}

}  // namespace

Replacement fold_constants(Rewriter& graph, const GraphNode& node) {
  if (node.operands.empty() || is_any<ops::Unsupported>(node)) return std::nullopt;
  std::vector<ops::Constant> operands;
  std::int64_t old_elements = 0;
  for (const ValueId operand : node.operands) {
    if (graph.constant(operand) == nullptr) return std::nullopt;
    operands.push_back(*graph.constant(operand));
    old_elements += volume(graph[operand].shape);
  }
  const std::int64_t elements = volume(node.shape);
  if (elements - old_elements > kMaxNewElements ||
      steps_per_element(node, operands) > kMaxSteps / elements) {
    return std::nullopt;
  }
  return graph.emit(node, evaluate(node, operands));
}

Replacement round_integers(Rewriter& graph, const GraphNode& node) {
  if (!is_any<ops::Integers>(node)) return std::nullopt;
  return graph.emit(node, evaluate(node, {}));
}

Replacement shrink_constants(Rewriter& graph, const GraphNode& node) {
  if (!is_pointwise(node)) return std::nullopt;
  std::vector<ValueId> operands = node.operands;
  for (ValueId& operand : operands) {
    if (graph.constant(operand) != nullptr) operand = shrunk(graph, operand);
  }
  if (operands == node.operands) return std::nullopt;
  return graph.broadcast_like(node, graph.emit(node, node.op, std::move(operands)));
}

}  // namespace tw::rules
