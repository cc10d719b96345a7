#pragma once

#include "cost/runtime.h"

namespace tw {

/// `target` under the runtime that is its default.
[[nodiscard]] Platform platform_of(Target target);

[[nodiscard]] inline Platform load_platform(std::string_view spec,
                                            const TargetOptions& options = {}) {
  return platform_of(load_target(spec, options));
}

}  // namespace tw
