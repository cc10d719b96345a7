#include "compiler/graph/graph.h"

#include <utility>

#include "compiler/graph/op_schema.h"
#include "compiler/graph/shape_inference.h"

namespace tw {

ValueId Graph::add(std::string name, ops::Any op, std::vector<ValueId> operands,
                   std::string source) {
  std::vector<Dims> shapes;
  for (const ValueId operand : operands) shapes.push_back(nodes.at(operand).shape);
  Dims shape = infer_shape(op, shapes, name);
  if (source.empty()) source = name;
  nodes.push_back(
      {std::move(name), std::move(source), std::move(op), std::move(operands), std::move(shape)});
  return size() - 1;
}

ValueId Graph::add_constant(std::string name, Dims shape, std::vector<float> values) {
  return add(std::move(name),
             ops::Constant{std::move(shape),
                           std::make_shared<const std::vector<float>>(std::move(values))});
}

std::vector<int> use_counts(const Graph& graph) {
  std::vector<int> uses(graph.nodes.size());
  for (const GraphNode& node : graph.nodes) {
    for (const ValueId operand : node.operands) ++uses[operand];
  }
  for (const GraphOutput& output : graph.outputs) ++uses[output.value];
  return uses;
}

std::string op_name(const ops::Any& op) {
  return std::string(std::visit(
      [&op](const auto& kind) {
        if constexpr (requires { kind.function; }) {
          return ops::function_names(kind.function)[static_cast<std::size_t>(kind.function)];
        } else {
          return ops::kKindNames[op.index()];
        }
      },
      op));
}

}  // namespace tw
