#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "arch/target.h"

namespace tw {

/// The flags that adjust a target, as typed. Empty ones were not given.
struct TargetFlags {
  std::string grid;
  std::optional<std::int64_t> chips;
  std::string harvested_rows;
  std::string kernels;
  std::string runtime;
};

/// Throws BadInput, naming the flag.
[[nodiscard]] TargetOptions parse_target_flags(const TargetFlags& flags);

}  // namespace tw
