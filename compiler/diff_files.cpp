#include "compiler/diff_files.h"

#include "compiler/choose_target.h"
#include "compiler/open_netlist.h"
#include "netlist/io/package_files.h"
#include "netlist/io/reader.h"

namespace tw {
namespace {

std::optional<TimedEpochs> timed(const std::string& path, Netlist& netlist,
                                 const std::string& target_name, const TargetOptions& options,
                                 const Monitor& monitor, Problems& warnings) {
  const auto warn = [&](const Problems& problems) {
    warnings.insert(warnings.end(), problems.begin(), problems.end());
  };
  try {
    const Platform target = choose_target(path, netlist, target_name, options);
    warn(warnings_for(netlist, target, Question::timing, netlist_file_of(path), monitor));
    load_sparse_loads(path, netlist);
    return TimedEpochs{resolve_epochs(netlist), estimate(netlist, target)};
  } catch (const Refusal& refusal) {
    warn(refusal.problems());
    return std::nullopt;
  }
}

}  // namespace

Diff diff(const std::string& before, const std::string& after, const std::string& target,
          const TargetOptions& options, const Monitor& monitor) {
  Netlist old = read_netlist(netlist_file_of(before));
  Netlist fresh = read_netlist(netlist_file_of(after));
  Diff result{.changes = changes_between(old, fresh)};
  const auto old_time = timed(before, old, target, options, monitor, result.warnings);
  const auto fresh_time = timed(after, fresh, target, options, monitor, result.warnings);
  if (old_time && fresh_time) result.time = time_shift(*old_time, *fresh_time);
  return result;
}

}  // namespace tw
