#include <pybind11/stl.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "analysis/diff/diff.h"
#include "analysis/simulator/describe.h"
#include "analysis/simulator/simulate.h"
#include "analysis/simulator/trace.h"
#include "bindings.h"
#include "compiler/check_files.h"
#include "compiler/diff_files.h"
#include "compiler/driver/explain.h"
#include "compiler/driver/options.h"
#include "compiler/open_netlist.h"
#include "compiler/report_files.h"
#include "netlist/timing/estimate_output.h"
#include "support/files.h"

namespace tw::python {
namespace {

/// What a command prints, with `--json` and without.
py::tuple answer(const nlohmann::ordered_json& json, const std::string& text) {
  return py::make_tuple(from_json(json), to_python(text));
}

py::bytes locate(const Subject& subject) { return subject.open(Question::text).file; }

py::list check_netlist(const Subject& subject, const std::string& backend) {
  const auto& [compiled, path, request] = subject;
  if (compiled) {
    return to_python(without_gil([&] {
      return all_problems(compiled->package.netlist, compiled->target, python_monitor());
    }));
  }
  CheckedFile checked = without_gil(
      [&] { return check_file(path, {request.spec, request.options, backend}, python_monitor()); });
  if (!checked.readable) throw BadInput(std::move(checked.problems));
  return to_python(checked.problems);
}

py::tuple estimate_netlist(const Subject& subject) {
  const OpenedNetlist file = subject.open(Question::timing);
  const Estimate result = without_gil([&] { return estimate(file.netlist, file.target); });
  return answer(estimate_json(result), estimate_table(result));
}

py::tuple simulate_netlist(const Subject& subject, const std::string& trace) {
  OpenedNetlist file = subject.open(Question::timing);
  const Simulation result = without_gil([&] {
    Simulation simulation =
        simulate(file.netlist, file.target, {.trace = !trace.empty(), .monitor = python_monitor()});
    if (!trace.empty()) write_trace(simulation, trace);
    return simulation;
  });
  return answer(simulation_json(result), describe(result, false));
}

py::tuple diff_netlists(const std::string& before, const std::string& after,
                        const TargetRequest& request) {
  const Diff result = without_gil(
      [&] { return diff(before, after, request.spec, request.options, python_monitor()); });
  warn(result.warnings);
  return answer(diff_json(result), diff_text(result, false));
}

py::tuple explain_op(const Subject& subject, const std::string& op) {
  const std::string file = join_path(subject.path, kChoicesFile);
  const nlohmann::ordered_json result = subject.compiled
                                            ? explain(*subject.compiled, op)
                                            : explain(plain_text(read_file(file), file), op, file);
  return answer(result, explanation_text(result));
}

void write_report(const std::vector<std::string>& paths, const TargetRequest& request,
                  const std::string& output) {
  warn(without_gil([&] {
    FileReport report = report_files(paths, request.spec, request.options, python_monitor());
    write_file(output, report.html);
    return std::move(report.warnings);
  }));
}

}  // namespace

OpenedNetlist Subject::open(Question question) const {
  if (compiled) return {.netlist = compiled->package.netlist, .target = compiled->target};
  OpenedNetlist result = without_gil([&] {
    return open_netlist(path, question, request.spec, request.options, python_monitor());
  });
  warn(result.warnings);
  return result;
}

void bind_questions(py::module_& module) {
  py::class_<Subject>(module, "Subject")
      .def(
          py::init([](std::shared_ptr<Compiled> compiled) { return Subject{std::move(compiled)}; }))
      .def(py::init([](std::string path, TargetRequest request) {
        return Subject{nullptr, std::move(path), std::move(request)};
      }))
      .def("contents", [](const Subject& subject) { return subject.open(Question::text); });
  module.def("locate", locate);
  module.def("check", check_netlist);
  module.def("estimate", estimate_netlist);
  module.def("simulate", simulate_netlist);
  module.def("diff", diff_netlists);
  module.def("explain", explain_op);
  module.def("report", write_report);
}

}  // namespace tw::python
