#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "analysis/diff/time_shift.h"
#include "arch/target.h"
#include "netlist/io/changes.h"
#include "support/error.h"
#include "support/monitor.h"

namespace tw {

struct Diff {
  std::vector<Change> changes;
  /// Absent when either netlist breaks a rule that leaves its time undefined; `warnings` says
  /// which.
  std::optional<TimeShift> time;
  Problems warnings;
};

[[nodiscard]] nlohmann::ordered_json diff_json(const Diff& diff);
/// Long lists are cut short unless `everything` is set.
[[nodiscard]] std::string diff_text(const Diff& diff, bool everything);

}  // namespace tw
