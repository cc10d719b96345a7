#include "compiler/report_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <nlohmann/json.hpp>
#include <utility>

#include "analysis/simulator/simulate.h"
#include "compiler/choose_target.h"
#include "compiler/open_netlist.h"
#include "cost/epoch_time.h"
#include "support/files.h"

namespace tw {
namespace {

constexpr std::size_t kMostNetlists = 2;

ReportNotes notes_from_plan(const nlohmann::ordered_json& plan) {
  ReportNotes notes{.work_bound = plan.value("lower_bound_cycles", 0.0),
                    .search_bound = plan.value("search_bound_cycles", 0.0)};
  for (const auto& epoch : plan.at("epochs")) notes.cut_reasons.push_back(epoch.value("cut", ""));
  for (const auto& buffer : plan.at("buffering")) {
    notes.buffers.push_back({buffer.at("to").get<std::string>(), buffer.value("why", "")});
  }
  return notes;
}

/// A plan speaks for its folder only while it gives the netlist's own time: after an edit, or on
/// another target, its bounds and reasons are of something else.
ReportNotes notes_of_folder(const std::string& path, const OpenedNetlist& opened) {
  const std::string file = join_path(path, kPlanFile);
  if (!is_folder(path) || !path_exists(file)) return {};
  try {
    const auto plan = nlohmann::ordered_json::parse(plain_text(read_file(file), file));
    const double cycles = estimate(opened.netlist, opened.target).cycles_per_sample;
    const bool is_current = std::abs(plan.at("cycles_per_sample").get<double>() - cycles) < 1;
    return is_current ? notes_from_plan(plan) : ReportNotes{};
  } catch (const nlohmann::json::exception& error) {
    throw BadInput(Problem{.rule = "bad-value",
                           .message = fmt::format("this is no plan: {}", error.what()),
                           .file = file});
  }
}

std::string last_name_in(std::string path) {
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path.substr(path.rfind('/') + 1);
}

/// The name of the file or folder, unless only the whole path tells it from the other.
std::string title_of(const std::string& path, const std::vector<std::string>& paths) {
  const std::string name = last_name_in(path);
  return std::ranges::count(paths, name, last_name_in) > 1 ? path : name;
}

}  // namespace

FileReport report_files(const std::vector<std::string>& paths, const std::string& target,
                        const TargetOptions& options, const Monitor& monitor) {
  if (paths.empty() || paths.size() > kMostNetlists) {
    throw BadInput(
        Problem{.rule = "bad-argument",
                .message = fmt::format("a report shows one netlist or two, not {}", paths.size())});
  }
  FileReport report;
  std::deque<OpenedNetlist> netlists;
  std::deque<Simulation> simulations;
  std::vector<ReportSubject> subjects;
  for (const std::string& path : paths) {
    const OpenedNetlist& opened =
        netlists.emplace_back(open_netlist(path, Question::timing, target, options, monitor));
    ReportSubject subject{title_of(path, paths), &opened.netlist, &opened.target,
                          notes_of_folder(path, opened)};
    Problems& warnings = subject.notes.warnings = opened.warnings;
    try {
      subject.simulation =
          &simulations.emplace_back(simulate(opened.netlist, opened.target, {.monitor = monitor}));
      report.deadlocks |= subject.simulation->deadlock.has_value();
    } catch (const Refusal& too_large) {
      warnings.insert(warnings.end(), too_large.problems().begin(), too_large.problems().end());
    }
    report.warnings.insert(report.warnings.end(), warnings.begin(), warnings.end());
    subjects.push_back(std::move(subject));
  }
  report.html = render_report(subjects, monitor);
  return report;
}

}  // namespace tw
