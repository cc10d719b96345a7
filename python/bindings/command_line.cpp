#include "cli/command_line.h"

#include <pybind11/stl.h>

#include "bindings.h"

namespace tw::python {

ImportedModel imported_by(const py::function& read, const ModelSource& source) {
  py::list shapes;
  for (const std::string& shape : source.shapes) shapes.append(py::bytes(shape));
  const py::tuple parts =
      read(py::bytes(source.location), shapes, source.decoder ? source.decoder->context : 0);
  ImportedModel imported{{std::move(parts[0].cast<Graph&>())},
                         parts[1].cast<std::vector<std::string>>()};
  for (const auto& [scale, softcap, window] :
       parts[2].cast<std::vector<std::tuple<float, float, std::int64_t>>>())
    imported.model.layers.push_back({scale, softcap, window});
  return imported;
}

void bind_command_line(py::module_& module) {
  module.def("run_command_line", [](const std::vector<std::string>& arguments,
                                    const py::function& import_model) {
    const auto importer = [&](const ModelSource& source) {
      try {
        return imported_by(import_model, source);
      } catch (const py::error_already_set& error) {
        throw_translated(error);
      }
    };
    const py::object python = py::module_::import("sys").attr("executable");
    return run_command_line(arguments, importer,
                            py::module_::import("os").attr("fsencode")(python).cast<std::string>());
  });
}

}  // namespace tw::python
