#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "arch/target.h"
#include "netlist/netlist.h"
#include "support/error.h"

namespace tw {

/// How a Buda runtime must be set up and fed to run a legal netlist.
struct RuntimeNeeds {
  /// The highest at which a program may loop more than once.
  int optimization_level = 4;
  Bytes extra_overlay;  ///< For TT_BACKEND_OVERLAY_MAX_EXTRA_BLOB_SIZE.
  /// The fewest microbatches that a queue to or from the host holds. A push beyond them blocks.
  std::optional<int> queued_microbatches;
  /// Where the mapping has made a setting necessary. `compile` and `check` both print them.
  Problems warnings;
  /// What else explains these figures, or slows the host. Only `check` prints them.
  Problems notes;
};

/// It copes with names that do not resolve.
[[nodiscard]] RuntimeNeeds runtime_needs(const Netlist& netlist, const Target& target);

/// The settings that differ from PyBuda's defaults, in words; empty if none does.
[[nodiscard]] std::string unusual_settings(const RuntimeNeeds& needs);

/// The settings, as `plan.json` and `check` give them.
[[nodiscard]] nlohmann::ordered_json runtime_json(const RuntimeNeeds& needs);

}  // namespace tw
