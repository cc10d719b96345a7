#pragma once

#include "ir/host_interface.h"
#include "support/yaml.h"

namespace tw {

/// The items of a YAML list, indented by two.
[[nodiscard]] std::string bindings_text(const std::vector<HostBinding>& bindings);
/// Throws BadInput.
[[nodiscard]] std::vector<HostBinding> read_bindings(const yaml::Node& list);

}  // namespace tw
