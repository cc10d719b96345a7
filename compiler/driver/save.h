#pragma once

#include <array>
#include <string_view>

#include "compiler/choose_target.h"
#include "compiler/driver/compiled.h"
#include "compiler/driver/explain.h"
#include "support/monitor.h"
#include "support/staged_folder.h"

namespace tw {

inline constexpr std::string_view kReportFile = "report.html";
/// The names that `save` may write under any runtime.
inline constexpr std::array<std::string_view, 8> kSavedFiles{
    "netlist.yaml", "tensors.npz", "package.yaml", kPlanFile,
    kChoicesFile,   kReportFile,   kTargetFile,    kSourceFile};

[[nodiscard]] std::string report_html(const Compiled& compiled, const Monitor& monitor = {});

/// Writes the netlist, the tensors, the plan and the report into `folder`, and commits it.
void save(const Compiled& compiled, StagedFolder& folder, const Monitor& monitor = {});

}  // namespace tw
