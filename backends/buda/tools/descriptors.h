#pragma once

#include <optional>
#include <string>

#include "arch/target.h"

namespace tw {

/// One of the backend's SoC descriptors, cut down to the rows that `target` has. Nothing if `text`
/// does not describe a whole chip of that architecture.
[[nodiscard]] std::optional<std::string> harvested_descriptor(const std::string& text,
                                                              const Target& target);

/// The backend's description of `target`'s chips and the Ethernet links between them.
[[nodiscard]] std::string cluster_descriptor(const Target& target);

}  // namespace tw
