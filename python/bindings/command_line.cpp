#include "cli/command_line.h"

#include <pybind11/stl.h>

#include "bindings.h"

namespace tw::python {

void bind_command_line(py::module_& module) {
  module.def("run_command_line", [](const std::vector<std::string>& arguments,
                                    const py::function& import_model) {
    const auto importer = [&](const std::string& model, const std::vector<std::string>& shapes) {
      try {
        py::list flags;
        for (const std::string& shape : shapes) flags.append(py::bytes(shape));
        const py::tuple imported = import_model(py::bytes(model), flags);
        return ImportedModel{std::move(imported[0].cast<Graph&>()),
                             imported[1].cast<std::vector<std::string>>()};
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
