#include <pybind11/stl.h>

#include <utility>

#include "bindings.h"
#include "compiler/advice/advise.h"

namespace tw::python {
namespace {

/// With an empty `location`, the model was only in memory, and has `name`.
ModelSource make_source(const std::string& name, const std::string& location,
                        std::vector<std::string> shapes) {
  return location.empty() ? ModelSource{name} : source_at(location, std::move(shapes));
}

void set_source(Compiled& compiled, ModelSource source, StatePairs state) {
  source.state = std::move(state);
  source.decoder = compiled.recipe.source.decoder;
  compiled.recipe.source = std::move(source);
}

py::tuple advise_on(const std::string& folder, std::optional<ModelSource> model,
                    const py::function& read, py::handle inputs, const TargetRequest& board,
                    std::optional<std::int64_t> threads, py::handle on_progress) {
  AdviceRequest request{.folder = folder,
                        .model = std::move(model),
                        .reader =
                            [&](const ModelSource& source) {
                              const py::gil_scoped_acquire held;
                              return imported_by(read, source).model;
                            },
                        .board = board,
                        .threads = parse_options({.threads = threads}).threads};
  if (py::isinstance<py::bytes>(inputs)) request.inputs = read_npz(inputs.cast<std::string>());
  if (py::isinstance<py::dict>(inputs)) request.inputs = from_numpy(inputs);
  const Monitor monitor = python_monitor(on_progress);
  const Advice advice = without_gil([&] {
    Advice found = advise(request, monitor);
    keep_advice(found, folder, monitor);
    return found;
  });
  return py::make_tuple(from_json(advice_json(advice)), to_python(advice_text(advice)));
}

}  // namespace

void bind_advice(py::module_& module) {
  py::class_<ModelSource>(module, "ModelSource").def(py::init(&make_source));
  module.def("set_source", set_source);
  module.def("advise", advise_on);
}

}  // namespace tw::python
