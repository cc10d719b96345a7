#include <pybind11/stl.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "analysis/simulator/describe.h"
#include "analysis/simulator/simulate.h"
#include "analysis/simulator/trace.h"
#include "bindings.h"
#include "compiler/check_files.h"
#include "analysis/diff/diff.h"
#include "compiler/driver/explain.h"
#include "compiler/driver/options.h"
#include "compiler/open_netlist.h"
#include "compiler/report_files.h"
#include "netlist/timing/estimate_output.h"
#include "support/files.h"
#include "compiler/diff_files.h"

namespace tw::python {
namespace {

/// What a command prints, with `--json` and without.
py::tuple answer(const nlohmann::ordered_json& json, const std::string& text) {
  return py::make_tuple(json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace),
                        to_python(text));
}

OpenedNetlist opened(const std::string& path, const TargetRequest& request, Question question) {
  OpenedNetlist result = without_gil([&] {
    return open_netlist(path, question, request.spec, request.options, python_monitor());
  });
  warn(result.warnings);
  return result;
}

py::object locate(const std::string& path, const TargetRequest& request) {
  return py::bytes(opened(path, request, Question::text).file);
}

py::list check_netlist(const std::string& path, const TargetRequest& request,
                       const std::string& backend) {
  CheckedFile checked = without_gil(
      [&] { return check_file(path, {request.spec, request.options, backend}, python_monitor()); });
  if (!checked.readable) throw BadInput(std::move(checked.problems));
  return to_python(checked.problems);
}

py::tuple estimate_netlist(const std::string& path, const TargetRequest& request) {
  const OpenedNetlist file = opened(path, request, Question::timing);
  const Estimate result =
      without_gil([&] { return estimate(file.netlist, file.target); });
  return answer(estimate_json(result), estimate_table(result));
}

py::tuple simulate_netlist(const std::string& path, const TargetRequest& request,
                           const std::string& trace) {
  OpenedNetlist file = opened(path, request, Question::timing);
  const Simulation result = without_gil([&] {
    Simulation simulation = simulate(file.netlist, file.target,
                                     {.trace = !trace.empty(),
                                      .monitor = python_monitor()});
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

py::tuple explain_op(const std::string& folder, const std::string& op) {
  const std::string file = join_path(folder, kChoicesFile);
  const nlohmann::ordered_json result = explain(plain_text(read_file(file), file), op, file);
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

void bind_questions(py::module_& module) {
  module.def("locate", locate);
  module.def("check", check_netlist);
  module.def("estimate", estimate_netlist);
  module.def("simulate", simulate_netlist);
  module.def("diff", diff_netlists);
  module.def("explain", explain_op);
  module.def("report", write_report);
}

}  // namespace tw::python
