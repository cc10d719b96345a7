#include "cli/command_line.h"

#include <pybind11/stl.h>

#include "bindings.h"

namespace tw::python {

void bind_command_line(py::module_& module) {
  module.def("run_command_line", [](const std::vector<std::string>& arguments,
                                    const py::function& import_model) {
    const auto importer = [&](const std::string& model, const std::vector<std::string>& shapes,
                              const std::string& folder) {
      try {
        py::list flags;
        for (const std::string& shape : shapes) flags.append(py::bytes(shape));
        auto [graph, data_files] = import_model(py::bytes(model), flags, py::bytes(folder))
                                       .cast<std::pair<std::string, std::vector<std::string>>>();
        return ImportedModel{std::move(graph), std::move(data_files)};
      } catch (const py::error_already_set& error) {
        throw_translated(error);
      }
    };
    return run_command_line(arguments, importer);
  });
}

}  // namespace tw::python
