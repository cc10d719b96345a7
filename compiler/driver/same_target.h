#pragma once

#include <string>

#include "compiler/driver/options.h"

namespace tw {

/// The request that gives `target`, which was chosen for the netlist or folder at `path` from what
/// the user `asked` and what the folder remembers.
[[nodiscard]] TargetRequest request_for(const Target& target, const std::string& path,
                                        TargetRequest asked);

}  // namespace tw
