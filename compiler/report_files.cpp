#include "compiler/report_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <nlohmann/json.hpp>
#include <utility>

#include "analysis/simulator/simulate.h"
#include "compiler/advice/advice.h"
#include "compiler/choose_target.h"
#include "compiler/decoder/token_model.h"
#include "compiler/driver/explain.h"
#include "compiler/open_netlist.h"
#include "cost/epoch_time.h"
#include "support/files.h"

namespace tw {
namespace {

constexpr std::size_t kMostNetlists = 2;

/// Calls `take` with the JSON of a folder's file, if it has that file.
template <class Take>
void read_json(const std::string& folder, std::string_view name, const Take& take) {
  const std::string file = join_path(folder, name);
  if (!is_folder(folder) || !path_exists(file)) return;
  try {
    take(nlohmann::ordered_json::parse(plain_text(read_file(file), file)));
  } catch (const nlohmann::json::exception& error) {
    throw BadInput(
        Problem{.rule = "bad-value",
                .message = fmt::format("this is not as tilewright wrote it: {}", error.what()),
                .file = file});
  }
}

void add_plan(ReportNotes& notes, const nlohmann::ordered_json& plan) {
  notes.work_bound = plan.value("lower_bound_cycles", 0.0);
  notes.search_bound = plan.value("search_bound_cycles", 0.0);
  for (const auto& epoch : plan.at("epochs")) notes.cut_reasons.push_back(epoch.value("cut", ""));
  for (const auto& buffer : plan.at("buffering")) {
    notes.buffers.push_back({buffer.at("to").get<std::string>(), buffer.value("why", "")});
  }
  for (const auto& warning : plan.value("warnings", nlohmann::ordered_json::array())) {
    notes.warnings.push_back(
        {warning.value("rule", ""), "", warning.value("message", ""), warning.value("remedy", "")});
  }
}

ModelNotes model_notes_in(const nlohmann::ordered_json& choices) {
  ModelNotes notes;
  for (const auto& epoch : choices.at("epochs")) {
    for (const auto& op : epoch.at("ops"))
      notes.ops[op.at("name").get<std::string>()] = {op.value("source", ""), op.value("kind", "")};
  }
  if (choices.contains("padding")) choices["padding"].get_to(notes.padding);
  return notes;
}

/// A plan speaks for its folder only while it gives the netlist's own time: after an edit, or on
/// another target, its bounds and reasons are of something else. The model's names still hold, and
/// advice has a baseline of its own.
ReportNotes notes_of_folder(const std::string& path, const OpenedNetlist& opened,
                            const std::optional<Recipe>& recipe) {
  ReportNotes notes;
  read_json(path, kPlanFile, [&](const nlohmann::ordered_json& plan) {
    const double cycles = estimate(opened.netlist, opened.target).cycles_per_sample;
    if (std::abs(plan.at("cycles_per_sample").get<double>() - cycles) >= 1) return;
    add_plan(notes, plan);
    if (recipe && recipe->source.decoder) notes.step = step_in(plan, *recipe->source.decoder);
  });
  read_json(path, kChoicesFile,
            [&](const auto& choices) { notes.model = model_notes_in(choices); });
  read_json(path, kAdviceFile, [&](const nlohmann::ordered_json& advice) {
    const bool is_whole = advice.at("changes").is_array() && advice.at("notes").is_array() &&
                          advice.at("baseline").is_object();
    if (is_whole && advice.at("target") == opened.target.name) notes.advice = advice.dump();
  });
  return notes;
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

ReportNotes::Step step_in(const nlohmann::ordered_json& plan, const ModelSource::Decoder& decoder) {
  const nlohmann::ordered_json& time = plan.at("programs").at(kDecode);
  return {kDecode, decoder.batch, time.at("seconds").get<double>(),
          time.at("dram_limit_seconds").get<double>()};
}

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
    const std::optional<Recipe> recipe = read_recipe(path);
    // Two folders are most often of one model, and only their own names tell them apart.
    const bool by_model = paths.size() == 1 && recipe && !recipe->source.name.empty();
    ReportSubject subject{by_model ? recipe->source.name : title_of(path, paths), &opened.netlist,
                          &opened.target, notes_of_folder(path, opened, recipe)};
    Problems warnings = opened.warnings;
    try {
      subject.simulation =
          &simulations.emplace_back(simulate(opened.netlist, opened.target, {.monitor = monitor}));
      report.deadlocks |= subject.simulation->deadlock.has_value();
    } catch (const Refusal& too_large) {
      warnings.insert(warnings.end(), too_large.problems().begin(), too_large.problems().end());
    }
    report.warnings.insert(report.warnings.end(), warnings.begin(), warnings.end());
    for (Problem& warning : warnings) {
      if (std::ranges::count(subject.notes.warnings, warning.message, &Problem::message) == 0)
        subject.notes.warnings.push_back(std::move(warning));
    }
    subjects.push_back(std::move(subject));
  }
  report.html = render_report(subjects, monitor);
  return report;
}

}  // namespace tw
