#pragma once

#include <pybind11/pybind11.h>

#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "compiler/device_run.h"
#include "compiler/driver/compiled.h"
#include "compiler/host/model.h"
#include "compiler/open_netlist.h"
#include "support/error.h"
#include "support/monitor.h"

/// The module `tilewright._core`. The package gives its objects their Python form.
namespace tw::python {

namespace py = pybind11;

void bind_command_line(py::module_& module);
void bind_graph(py::module_& module);
void bind_search(py::module_& module);
void bind_questions(py::module_& module);
void bind_runner(py::module_& module);
void bind_decoder(py::module_& module);
void bind_advice(py::module_& module);
void bind_objects(py::module_& module);

/// A netlist to ask about: a result in memory, or else a file or folder.
struct Subject {
  std::shared_ptr<const Compiled> compiled;
  std::string path;
  TargetRequest request;

  /// Issues its warnings.
  [[nodiscard]] OpenedNetlist open(Question question) const;
};

/// A model that is ready to run.
struct Runner {
  Model model;
  Platform target;
  ChipState state;
};

/// A Runner's model on a device, which keeps the state. The Runner must outlive it.
struct Device {
  Device(const Runner& on, DeviceOptions options)
      : runner(on), device(on.model.package.netlist, on.target, std::move(options)) {}

  const Runner& runner;
  DeviceRunner device;
  ChipState state;  ///< Serves only to verify.
};

/// How `runner` computes on the CPU, unless more is said.
[[nodiscard]] RunOptions options_for(const Runner& runner, bool exact);

/// Makes Refusal, BadInput and InternalError arrive as the classes of `tilewright.errors`.
void translate_errors();

/// Throws the C++ form of an exception that Python code raised.
[[noreturn]] void throw_translated(const py::error_already_set& error);

/// A message may quote bytes of a file that are not UTF-8.
[[nodiscard]] py::object to_python(std::string_view text);
[[nodiscard]] py::object from_json(const nlohmann::ordered_json& value);
/// A list of `tilewright.Problem`.
[[nodiscard]] py::list to_python(const Problems& problems);

/// Calls `read` with the location, the shapes and a decoder's context, or 0. It gives a Graph, the
/// files of its tensors, and a decoder's layers. The caller must hold the GIL.
[[nodiscard]] ImportedModel imported_by(const py::function& read, const ModelSource& source);

/// From a dictionary of numpy arrays.
[[nodiscard]] Arrays from_numpy(py::handle arrays);

/// Issues each as a `tilewright.RuleWarning`.
void warn(const Problems& problems);

/// For work that runs without the GIL: it lets Ctrl-C through, and calls `on_progress` unless that
/// is None. `on_progress` must outlive it.
[[nodiscard]] Monitor python_monitor(py::handle on_progress = Py_None);

/// Runs `work` while other Python threads run too.
template <class Work>
auto without_gil(const Work& work) {
  const py::gil_scoped_release released;
  return work();
}

}  // namespace tw::python
