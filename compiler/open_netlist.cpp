#include "compiler/open_netlist.h"

#include <utility>

#include "compiler/choose_target.h"
#include "netlist/io/package_files.h"
#include "netlist/io/reader.h"
#include "netlist/rules/catalogue.h"
#include "netlist/rules/check.h"

namespace tw {

Problems warnings_for(const Netlist& netlist, const Platform& target, Question question,
                      const std::string& file, const Monitor& monitor) {
  if (question == Question::text) return {};
  Problems fatal;
  Problems warnings;
  for (Problem& problem : check(netlist, target, monitor)) {
    problem.file = file;
    const Harm harm = harm_of(problem.rule);
    const bool spoils =
        harm == Harm::values || (harm == Harm::timing && question == Question::timing);
    (spoils ? fatal : warnings).push_back(std::move(problem));
  }
  if (!fatal.empty()) throw Refusal(std::move(fatal));
  return warnings;
}

OpenedNetlist open_netlist(const std::string& path, Question question, const std::string& target,
                           const TargetOptions& options, const Monitor& monitor) {
  OpenedNetlist opened{.file = netlist_file_of(path)};
  opened.netlist = read_netlist(opened.file);
  opened.target = choose_target(path, opened.netlist, target, options);
  opened.warnings = warnings_for(opened.netlist, opened.target, question, opened.file, monitor);
  if (question == Question::timing) load_sparse_loads(path, opened.netlist);
  return opened;
}

}  // namespace tw
