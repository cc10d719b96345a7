#include "compiler/driver/save.h"

#include <nlohmann/json.hpp>

#include "analysis/report/report.h"
#include "backends/backend.h"
#include "compiler/budget/summary.h"
#include "compiler/choose_target.h"
#include "compiler/driver/explain.h"
#include "compiler/driver/plan.h"
#include "compiler/graph/graph_json.h"
#include "compiler/host/model.h"
#include "compiler/report_files.h"
#include "netlist/io/package_files.h"
#include "support/files.h"
#include "support/parallel.h"

namespace tw {

std::string report_html(const Compiled& compiled, const Monitor& monitor) {
  const ModelSource& source = compiled.recipe.source;
  ReportSubject subject{source.name.empty() ? "model" : source.name,
                        &compiled.package.netlist,
                        &compiled.target,
                        {compiled.work_bound, compiled.search_bound, compiled.cut_reasons}};
  for (const BufferNote& note : compiled.buffering)
    subject.notes.buffers.push_back({note.to, note.why});
  if (compiled.simulation) subject.simulation = &*compiled.simulation;
  subject.estimate = &compiled.estimate;
  subject.notes.warnings = compiled.warnings;
  subject.notes.model = compiled.notes;
  if (source.decoder) subject.notes.step = step_in(plan_json(compiled), *source.decoder);
  return render_report({&subject, 1}, monitor);
}

void save(const Compiled& compiled, StagedFolder& folder, const Monitor& monitor) {
  const auto write = [&](std::string_view name, const std::string& text) {
    monitor.poll();
    write_file(join_path(folder.path(), name), text);
  };
  const auto json_text = [](const auto& json, int indent) {
    return json.dump(indent, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
  };
  std::string report;
  std::string choices;
  parallel_for(2, compiled.recipe.options.threads, [&](std::size_t part, int worker) {
    if (part == 0) {
      report = report_html(compiled, worker == 0 ? monitor : Monitor{});
      return;
    }
    save_package(compiled.package, folder.path());
    choices = json_text(choices_json(compiled), -1);
  });
  if (compiled.host_ops) write_graph(*compiled.host_ops, join_path(folder.path(), kHostOpsFile));
  write(kPlanFile, json_text(plan_json(compiled), 2));
  write(kChoicesFile, choices);
  write(kSourceFile, recipe_text(compiled.recipe));
  write(kReportFile, report);
  for (const auto& [name, bytes] :
       backend_of(compiled.target).files(compiled.package.netlist, compiled.target))
    write(name, bytes);
  if (compiled.budget) write(kOverridesFile, to_yaml(compiled.budget->overrides));
  if (!compiled.target_text.empty()) write(kTargetFile, compiled.target_text);
  monitor.poll();
  folder.commit();
}

}  // namespace tw
