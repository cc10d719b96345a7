#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include "bindings.h"
#include "compiler/graph/evaluate.h"
#include "compiler/graph/graph_json.h"
#include "compiler/passes/simplify.h"

namespace tw::python {
namespace {

using FloatArray = py::array_t<float, py::array::c_style | py::array::forcecast>;

py::dict evaluate_arrays(const Graph& graph, const std::map<std::string, FloatArray>& arrays) {
  NamedValues inputs;
  for (const auto& [name, array] : arrays) {
    inputs[name].assign(array.data(), array.data() + array.size());
  }
  const NamedValues values = without_gil([&] { return evaluate(graph, inputs); });
  py::dict outputs;
  for (const GraphOutput& output : graph.outputs) {
    outputs[py::str(output.name)] =
        FloatArray(graph[output.value].shape, values.at(output.name).data());
  }
  return outputs;
}

std::vector<std::pair<std::string, std::string>> names_and_ops(const Graph& graph) {
  std::vector<std::pair<std::string, std::string>> nodes;
  for (const GraphNode& node : graph.nodes) nodes.emplace_back(node.name, op_name(node.op));
  return nodes;
}

}  // namespace

/// The graph that lowering is given. It tells a fault of importing from one of mapping.
void bind_graph(py::module_& module) {
  py::class_<Graph>(module, "SimplifiedGraph")
      .def(py::init([](const std::string& path) {
        return without_gil([&] { return simplified(read_graph(path), python_monitor()); });
      }))
      .def("nodes", names_and_ops)
      .def("evaluate", evaluate_arrays);
}

}  // namespace tw::python
