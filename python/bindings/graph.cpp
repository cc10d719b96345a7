#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include "bindings.h"
#include "compiler/graph/evaluate.h"
#include "compiler/graph/graph_json.h"
#include "compiler/graph/state.h"
#include "compiler/passes/simplify.h"

namespace tw::python {
namespace {

using FloatArray = py::array_t<float, py::array::c_style | py::array::forcecast>;

nlohmann::json to_json(py::handle value) {
  const auto text = [](py::handle word) {
    return word.attr("encode")("utf-8", "backslashreplace").cast<std::string>();
  };
  if (py::isinstance<py::str>(value)) return text(value);
  if (py::isinstance<py::dict>(value)) {
    auto entries = nlohmann::json::object();
    for (const auto [key, part] : value.cast<py::dict>()) entries[text(key)] = to_json(part);
    return entries;
  }
  if (!py::isinstance<py::sequence>(value))
    return value.is_none() ? nlohmann::json() : nlohmann::json(value.cast<double>());
  auto items = nlohmann::json::array();
  for (const py::handle part : value) items.push_back(to_json(part));
  return items;
}

/// `constants` has each constant's values under the offset that `document` gives it.
Graph graph_of(const py::dict& document, const py::dict& constants) {
  const auto read = [&](std::int64_t offset, std::span<float> values) {
    const FloatArray array(constants[py::int_(offset)]);
    ensure(std::cmp_equal(array.size(), values.size()), "a constant is not of its stated shape");
    std::copy_n(array.data(), values.size(), values.begin());
  };
  return graph_from(to_json(document), {std::numeric_limits<std::int64_t>::max(), read});
}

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

void bind_graph(py::module_& module) {
  py::class_<Graph>(module, "Graph")
      .def(py::init(&graph_of))
      .def_static(
          "read",
          [](const std::string& path) { return without_gil([&] { return read_graph(path); }); })
      // What lowering is given. It tells a fault of importing from one of mapping.
      .def("simplified",
           [](const Graph& graph) {
             return without_gil([&] { return simplified(graph, python_monitor()); });
           })
      .def("keep_state",
           [](Graph& graph, const StatePairs& pairs) {
             graph = with_state(std::move(graph), pairs);
           })
      .def("nodes", names_and_ops)
      .def("evaluate", evaluate_arrays);
}

}  // namespace tw::python
