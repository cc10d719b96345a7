#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <utility>

#include "analysis/executor/run.h"
#include "bindings.h"
#include "compiler/device_run.h"
#include "compiler/driver/options.h"
#include "compiler/host/model.h"
#include "compiler/open_netlist.h"

namespace tw::python {
namespace {

template <class Element>
std::vector<Element> elements(const py::array& array) {
  const py::array_t<Element, py::array::c_style | py::array::forcecast> dense(array);
  return {dense.data(), dense.data() + dense.size()};
}

Arrays arrays_of(const std::map<std::string, py::array>& arrays) {
  Arrays result;
  for (const auto& [name, array] : arrays) {
    Array& entry = result[name];
    entry.shape.assign(array.shape(), array.shape() + array.ndim());
    entry.dtype = py::str(array.dtype().attr("name"));
    if (array.dtype().kind() == 'f') {
      entry.values = elements<float>(array);
    } else {
      entry.values = elements<std::int64_t>(array);
    }
  }
  return result;
}

py::dict to_numpy(const Arrays& arrays) {
  py::dict result;
  for (const auto& [name, array] : arrays) {
    const py::array values =
        std::visit([&shape = array.shape](const auto& all) { return py::array(shape, all.data()); },
                   array.values);
    result[to_python(name)] = values.attr("astype")(array.dtype, py::arg("copy") = false);
  }
  return result;
}

Runner load(const Subject& subject) {
  if (const auto& compiled = subject.compiled) {
    return {{compiled->package, compiled->host_ops}, compiled->target};
  }
  OpenedNetlist opened = subject.open(Question::values);
  return {without_gil([&] { return load_model(subject.path, std::move(opened.netlist)); }),
          opened.target};
}

py::list describe_bindings(const std::vector<HostBinding>& bindings) {
  py::list list;
  for (const HostBinding& binding : bindings) {
    list.append(py::make_tuple(to_python(binding.name), binding.shape, binding.dtype));
  }
  return list;
}

py::tuple run_arrays(Runner& runner, const std::map<std::string, py::array>& arrays, bool exact,
                     bool keep_queues, bool measure_errors, bool verify) {
  const Arrays inputs = arrays_of(arrays);
  RunOptions options = options_for(runner, exact);
  options.keep_queues = keep_queues;
  options.measure_errors = measure_errors;
  options.verify = verify;
  options.state = runner.state;
  // Looking into a call does not make it.
  options.keep_state = !keep_queues && !measure_errors;
  const RunResult result = without_gil([&] { return run_model(runner.model, inputs, options); });
  if (options.keep_state) runner.state = result.state;
  warn(result.warnings);
  py::list errors;
  for (const OpError& error : result.errors) {
    errors.append(py::make_tuple(to_python(error.op), name_of(error.format),
                                 name_of(error.fidelity), error.own, error.total));
  }
  return py::make_tuple(to_numpy(result.outputs), to_numpy(result.queues), errors);
}

py::tuple run_on_device(Device& on, const std::map<std::string, py::array>& arrays, bool verify) {
  const Arrays inputs = arrays_of(arrays);
  RunOptions options = on.device.attached(options_for(on.runner, false));
  options.verify = verify;
  options.state = on.state;
  options.keep_state = true;
  // Verifying goes on from the exact state, and without one from the device's.
  options.fetch_state = !verify;
  const RunResult result = without_gil([&] { return run_model(on.runner.model, inputs, options); });
  on.state = {result.state.unrounded, result.state.unrounded};
  warn(result.warnings);
  const DeviceTime& time = on.device.time();
  return py::make_tuple(to_numpy(result.outputs), time.samples, time.modelled_seconds,
                        time.measured_seconds);
}

py::dict run_seeded(const Runner& runner, std::uint64_t seed, std::int64_t samples, bool exact) {
  const RunResult result = without_gil(
      [&] { return run_random(runner.model.package, seed, samples, options_for(runner, exact)); });
  warn(result.warnings);
  return to_numpy(result.outputs);
}

}  // namespace

RunOptions options_for(const Runner& runner, bool exact) {
  return {.exact = exact,
          .wide_accumulation = runner.target.features.wide_accumulation,
          .monitor = python_monitor(),
          .numerics = numerics_of(runner.target.arch, runner.target.runtime_kind)};
}

Arrays from_numpy(py::handle arrays) {
  return arrays_of(arrays.cast<std::map<std::string, py::array>>());
}

void bind_runner(py::module_& module) {
  py::class_<Runner>(module, "Runner")
      .def(py::init(&load))
      .def("inputs",
           [](const Runner& runner) {
             std::vector<HostBinding> given = runner.model.package.host.inputs;
             std::erase_if(given, [](const HostBinding& binding) { return binding.computed; });
             return describe_bindings(given);
           })
      .def(
          "outputs",
          [](const Runner& runner) { return describe_bindings(runner.model.package.host.outputs); })
      .def("run", run_arrays, py::arg("inputs"), py::arg("exact"), py::arg("keep_queues"),
           py::arg("measure_errors"), py::arg("verify") = false)
      .def("run_random", run_seeded)
      .def("keeps_state",
           [](const Runner& runner) { return !runner.model.package.host.state.empty(); })
      .def("has_state", [](const Runner& runner) { return !runner.state.held.empty(); })
      .def("state",
           [](const Runner& runner) {
             return to_numpy(state_arrays(runner.model.package, runner.state));
           })
      .def("set_state", [](Runner& runner, const std::map<std::string, py::array>& arrays) {
        runner.state = state_of(runner.model.package, arrays_of(arrays));
      });
  py::class_<Device>(module, "Device")
      .def(py::init([](const Runner& runner, const std::string& device, const std::string& python,
                       double timeout) {
             return std::make_unique<Device>(runner, DeviceOptions{device, python, timeout});
           }),
           py::keep_alive<1, 2>())
      .def("run", run_on_device)
      .def("reset", [](Device& on) {
        on.device.reset();
        on.state = {};
      });
}

}  // namespace tw::python
