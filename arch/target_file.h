#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "arch/kernels/formula.h"
#include "arch/target.h"

namespace tw {

/// What the backend keeps at the bottom of a DRAM channel, by the cores that load from it.
struct DramReservation {
  Bytes fixed;
  Bytes per_worker;
  Bytes per_ethernet_core;
};

/// A target as its file gives it, before TargetOptions.
struct TargetFile {
  /// Without its grid, reserved DRAM and kernel model, which depend on the options.
  Target target;
  std::optional<Extent> grid;
  DramReservation reservation;
  std::string kernels_like;  ///< The architecture whose kernel times apply.
  KernelFormulas own_formulas;
};

/// The YAML of the built-in target of this name, in any letter case.
[[nodiscard]] std::optional<std::string_view> builtin_target_text(std::string_view name);

/// Reads `text` over the built-in target that it names as its `base`. Throws BadInput, listing
/// every key that is wrong.
[[nodiscard]] TargetFile read_target_file(std::string_view text, const std::string& file);

}  // namespace tw
