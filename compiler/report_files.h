#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "analysis/report/report.h"
#include "arch/target.h"
#include "compiler/driver/model_source.h"
#include "support/error.h"
#include "support/monitor.h"

namespace tw {

struct FileReport {
  std::string html;
  Problems warnings;
  bool deadlocks = false;  ///< The page then shows the ring.
};

/// From a decoder's plan.
[[nodiscard]] ReportNotes::Step step_in(const nlohmann::ordered_json& plan,
                                        const ModelSource::Decoder& decoder);

/// Opens one or two netlists or compiled folders as `open_netlist` does, simulates them, and shows
/// them side by side.
[[nodiscard]] FileReport report_files(const std::vector<std::string>& paths,
                                      const std::string& target = {},
                                      const TargetOptions& options = {},
                                      const Monitor& monitor = {});

}  // namespace tw
