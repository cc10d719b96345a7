#include "compiler/check_files.h"

#include "compiler/choose_target.h"
#include "netlist/io/package_files.h"
#include "netlist/io/reader.h"
#include "netlist/rules/check.h"

namespace tw {

Problems all_problems(const Netlist& netlist, const Target& target, const Monitor& monitor) {
  return check(netlist, target, monitor);
}

CheckedFile check_file(const std::string& path, const CheckOptions& options,
                       const Monitor& monitor) {
  CheckedFile checked{.file = path};
  try {
    checked.file = netlist_file_of(path);
    const Netlist netlist = read_netlist(checked.file);
    const Target target = choose_target(path, netlist, options.target, options.target_options);
    checked.target = target.name;
    checked.problems = all_problems(netlist, target, monitor);
  } catch (const Refusal& refusal) {
    checked.problems = refusal.problems();
  } catch (const BadInput& bad_input) {
    checked.readable = false;
    checked.problems = bad_input.problems();
  }
  for (Problem& problem : checked.problems) {
    if (problem.file.empty()) problem.file = checked.file;
  }
  return checked;
}

}  // namespace tw
