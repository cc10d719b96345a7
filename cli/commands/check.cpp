#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/commands.h"
#include "cli/output.h"
#include "compiler/check_files.h"

namespace tw {
namespace {

int exit_code_of(const CheckedFile& checked) {
  if (!checked.readable) return 2;
  return checked.problems.empty() ? 0 : 1;
}

std::string summary_of(const CheckedFile& checked) {
  if (!checked.readable) return "not checked";
  const std::string where = checked.target.empty() ? "" : " on " + checked.target;
  const bool accepted = checked.backend && checked.backend->accepted;
  const std::string backend = accepted ? "; accepted by " + checked.backend->stage : "";
  const std::string settings = checked.runtime ? checked.runtime->unusual : "";
  if (checked.problems.empty())
    return "legal" + where + (settings.empty() ? "" : ", with " + settings) + backend;
  std::set<std::string> rules;
  for (const Problem& problem : checked.problems) rules.insert(problem.rule);
  std::string list;
  for (const std::string& rule : rules) list += (list.empty() ? "" : ", ") + rule;
  return fmt::format("{} problem{}{} ({}){}", checked.problems.size(),
                     checked.problems.size() == 1 ? "" : "s", where, list, backend);
}

int run_check(const std::vector<std::string>& paths, const CheckOptions& options,
              const Invocation& invocation) {
  int exit_code = 0;
  Problems problems;
  Problems warnings;
  Problems notes;
  auto files = nlohmann::ordered_json::array();
  for (const std::string& path : paths) {
    const CheckedFile checked = check_file(path, options, invocation.monitor);
    exit_code = std::max(exit_code, exit_code_of(checked));
    print_failure(checked.problems, false);
    print_warnings(checked.warnings);
    warnings.insert(warnings.end(), checked.warnings.begin(), checked.warnings.end());
    print_warnings(checked.notes, "note");
    notes.insert(notes.end(), checked.notes.begin(), checked.notes.end());
    if (!invocation.json) fmt::print("{}: {}\n", checked.file, summary_of(checked));
    problems.insert(problems.end(), checked.problems.begin(), checked.problems.end());
    files.push_back(
        {{"file", checked.file}, {"target", checked.target}, {"legal", checked.problems.empty()}});
    if (checked.runtime) files.back()[checked.runtime->key] = checked.runtime->settings;
    if (const auto& verdict = checked.backend) {
      files.back()["backend"] = {{"accepted", verdict->accepted},
                                 {"stage", verdict->stage},
                                 {"message", verdict->message}};
    }
  }
  if (invocation.json) {
    print_json({{"problems", problems_json(problems)},
                {"warnings", problems_json(warnings)},
                {"notes", problems_json(notes)},
                {"files", files}});
  }
  return exit_code;
}

}  // namespace

void add_check_command(const AddCommand& add) {
  struct CheckArguments {
    std::vector<std::string> paths;
    std::string backend;
  };
  const auto arguments = std::make_shared<CheckArguments>();
  add("check", "List every rule that netlists break")
      .positional("NETLIST", arguments->paths, "Netlists or compiled folders")
      .option("--backend", arguments->backend,
              "Also run the tools of the Buda backend built in this folder")
      .run([arguments](const Invocation& invocation) {
        return run_check(arguments->paths,
                         {invocation.target, invocation.target_options, arguments->backend},
                         invocation);
      });
}

}  // namespace tw
