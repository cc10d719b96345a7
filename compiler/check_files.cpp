#include "compiler/check_files.h"

#include <algorithm>

#include "compiler/choose_target.h"
#include "compiler/deadlock_rule.h"
#include "netlist/io/package_files.h"
#include "netlist/io/reader.h"
#include "netlist/rules/catalogue.h"
#include "netlist/rules/check.h"

namespace tw {
namespace {

void ask_backend_too(const std::string& folder, const Platform& target, CheckedFile& checked) {
  const BackendVerdict& verdict =
      checked.backend.emplace(ask_backend(folder, checked.file, target));
  if (verdict.accepted) return;
  checked.problems.push_back(
      {.rule = "backend-refusal", .subject = verdict.stage, .message = verdict.message});
}

void apply_rules(const Netlist& netlist, const Platform& target, const Monitor& monitor,
                 CheckedFile& checked) {
  checked.problems = check(netlist, target, monitor);
  const bool has_routes = std::ranges::all_of(checked.problems, [](const Problem& problem) {
    return harm_of(problem.rule) == Harm::legality;
  });
  if (!has_routes) return;
  const RuntimeSetup& needs = checked.runtime.emplace(backend_of(target).setup(netlist, target));
  checked.warnings = needs.warnings;
  checked.notes = needs.notes;
  if (const auto hang = find_hang(netlist, target, monitor)) {
    (hang->between_ops ? checked.problems : checked.warnings).push_back(hang->problem);
  }
}

}  // namespace

Problems all_problems(const Netlist& netlist, const Platform& target, const Monitor& monitor) {
  CheckedFile checked;
  apply_rules(netlist, target, monitor, checked);
  return checked.problems;
}

CheckedFile check_file(const std::string& path, const CheckOptions& options,
                       const Monitor& monitor) {
  CheckedFile checked{.file = path};
  try {
    checked.file = netlist_file_of(path);
    Netlist netlist = read_netlist(checked.file);
    const Platform target = choose_target(path, netlist, options.target, options.target_options);
    checked.target = target.name;
    load_sparse_loads(path, netlist);
    apply_rules(netlist, target, monitor, checked);
    if (!options.backend.empty()) ask_backend_too(options.backend, target, checked);
  } catch (const Refusal& refusal) {
    checked.problems = refusal.problems();
  } catch (const BadInput& bad_input) {
    checked.readable = false;
    checked.problems.insert(checked.problems.end(), bad_input.problems().begin(),
                            bad_input.problems().end());
  }
  for (Problem& problem : checked.problems) {
    if (problem.file.empty()) problem.file = checked.file;
  }
  for (Problem& warning : checked.warnings) warning.file = checked.file;
  for (Problem& note : checked.notes) note.file = checked.file;
  return checked;
}

}  // namespace tw
