#pragma once

#include "compiler/driver/compiled.h"
#include "support/monitor.h"
#include "support/staged_folder.h"

namespace tw {

[[nodiscard]] std::string report_html(const Compiled& compiled, const Monitor& monitor = {});

/// Writes the netlist, the tensors, the plan and the report into `folder`, and commits it.
void save(const Compiled& compiled, StagedFolder& folder, const Monitor& monitor = {});

}  // namespace tw
