#include <pybind11/stl.h>

#include <filesystem>
#include <utility>

#include "backends/platform.h"
#include "bindings.h"
#include "cli/target_flags.h"
#include "compiler/driver/driver.h"
#include "compiler/driver/plan.h"
#include "compiler/driver/save.h"
#include "compiler/graph/graph_json.h"
#include "compiler/target_json.h"
#include "netlist/io/writer.h"
#include "support/files.h"

namespace tw::python {
namespace {

using Count = std::optional<std::int64_t>;

TargetRequest make_request(const std::string& target, const std::string& grid, Count chips,
                           const std::string& harvested_rows, const std::string& kernels,
                           const std::string& runtime) {
  TargetRequest request{target,
                        parse_target_flags({grid, chips, harvested_rows, kernels, runtime})};
  if (!target.empty()) static_cast<void>(load_platform(request.spec, request.options));
  return request;
}

CompileOptions make_options(const std::string& format, const std::string& weight_format,
                            const std::string& fidelity, const std::string& policy,
                            Count microbatch, Count threads, const std::string& input_memory,
                            const std::string& output_memory, const std::string& overrides_path,
                            const std::string& overrides_text, bool approximate,
                            std::optional<double> max_error, py::handle calibration) {
  CompileOptions options = parse_options({format, weight_format, fidelity, policy, microbatch,
                                          threads, input_memory, output_memory, approximate});
  std::optional<Arrays> samples;
  if (py::isinstance<py::bytes>(calibration)) samples = read_npz(calibration.cast<std::string>());
  if (py::isinstance<py::dict>(calibration)) samples = from_numpy(calibration);
  options.budget = error_budget(max_error, std::move(samples));
  if (!overrides_path.empty()) options.overrides = read_overrides(overrides_path);
  if (!overrides_text.empty()) options.overrides = parse_overrides(overrides_text, "overrides");
  return options;
}

template <class Search>
Compiled searched(py::handle on_progress, const Search& search) {
  const Monitor monitor = python_monitor(on_progress);
  Compiled compiled = without_gil([&] { return search(monitor); });
  warn(compiled.warnings);
  return compiled;
}

/// It leaves `graph` empty, so that weights are not held twice.
Compiled compile_graph(Graph& graph, const TargetRequest& request, const CompileOptions& options,
                       py::handle on_progress) {
  return searched(on_progress, [&](const Monitor& monitor) {
    return compile(std::exchange(graph, {}), request, options, monitor);
  });
}

Compiled rebalance_netlist(const std::string& path, const TargetRequest& asked,
                           const CompileOptions& options, py::handle on_progress) {
  return searched(on_progress,
                  [&](const Monitor& monitor) { return rebalance(path, asked, options, monitor); });
}

void save_with(const Compiled& compiled, const std::string& folder,
               const std::map<std::string, std::string>& more_files) {
  without_gil([&] {
    StagedFolder staged(folder);
    for (const auto& [name, text] : more_files) write_file(join_path(staged.path(), name), text);
    save(compiled, staged, python_monitor());
  });
}

/// Makes `folder` of copies of `files`, whole or not at all.
void copy_into(const std::vector<std::string>& files, const std::string& folder) {
  StagedFolder staged(folder);
  for (const std::filesystem::path file : files) {
    std::error_code error;
    std::filesystem::copy_file(file, staged.path() / file.filename(), error);
    if (error) fail_to_write(folder, error.value());
  }
  staged.commit();
}

}  // namespace

void bind_search(py::module_& module) {
  py::class_<TargetRequest>(module, "TargetRequest").def(py::init(&make_request));
  py::class_<CompileOptions>(module, "CompileOptions").def(py::init(&make_options));
  py::class_<Compiled, std::shared_ptr<Compiled>>(module, "Compiled")
      .def("plan", [](const Compiled& compiled) { return from_json(plan_json(compiled)); })
      .def("text",
           [](const Compiled& compiled) { return to_python(to_yaml(compiled.package.netlist)); })
      .def("save", save_with);
  module.def("describe_target", [](const TargetRequest& request) {
    return from_json(target_json(load_target(request.spec, request.options)));
  });
  module.def("chip_format_name", chip_format_name);
  module.def("target_names", builtin_target_names);
  module.def("compile", compile_graph);
  module.def("rebalance", rebalance_netlist);
  module.def("copy_into", copy_into, py::call_guard<py::gil_scoped_release>());
}

}  // namespace tw::python
