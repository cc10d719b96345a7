#pragma once

#include "cost/runtime.h"

namespace tw {

/// `target` under `runtime`, or else under Buda if it has that. Throws BadInput.
[[nodiscard]] Platform platform_of(Target target, std::optional<RuntimeKind> runtime = {});

[[nodiscard]] Platform load_platform(std::string_view spec, const TargetOptions& options = {});

}  // namespace tw
